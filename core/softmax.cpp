#include "softmax.h"

#include <cmath>

#include "elementary.h"
#include "vectors.h"

namespace guileless {
namespace {

// Blocks are summed apart and then in order, so that threads don't change the result.
constexpr size_t most_blocks = 16, scores_in_block = 1 << 16;
// Unlikelier classes are left out of the Hessian, which only steers: most of many classes are.
constexpr double least_curving = 4e-3;

std::vector<size_t> row_blocks(const Logits& logits, size_t count) {
    const size_t cost = logits.classes * logits.scores.size();
    const size_t budget = std::max(scores_in_block, count * (cost + 8) / most_blocks + 1);
    return block_edges(count, budget, [&](size_t) { return cost; });
}

template <class Work>
void run_vectorised(const Workers& workers, size_t blocks, Work work) {
    workers.run(blocks, [&](size_t block, size_t) { vectorised([&] { work(block); }); });
}

// Fills `shifted` with the logits less the largest, and `odds` with e to those. Gives their sum.
double fill_odds(const Logits& logits, size_t row, double* __restrict shifted,
                 double* __restrict odds) {
    const size_t classes = logits.classes;
    const double* const base = logits.base + logits.fold[row] * classes;
    for (size_t c = 0; c < classes; ++c) shifted[c] = base[c] + logits.offset[c];
    for (size_t t = 0; t < logits.scores.size(); ++t) {
        const float* const scores = logits.scores[t] + row * classes;
        const double weight = logits.weight[t] * logits.scale[t][row];
        if (weight != 0)
            for (size_t c = 0; c < classes; ++c) shifted[c] += weight * scores[c];
    }
    const double largest = *std::max_element(shifted, shifted + classes);
    for (size_t c = 0; c < classes; ++c) {
        shifted[c] -= largest;
        odds[c] = std::max(shifted[c], -100.0);  // any less adds nothing, but may be slow to add
    }
    for (size_t c = 0; c < classes; ++c) odds[c] = exp_of(odds[c]);
    double total = 0;
    for (size_t c = 0; c < classes; ++c) total += odds[c];
    return total;
}

// In eight strands, which the compiler turns into vector code without reordering a sum.
double dot(const double* a, const float* b, size_t n) {
    double sums[8] = {};
    size_t i = 0;
    for (; i + 8 <= n; i += 8)
        for (size_t k = 0; k < 8; ++k) sums[k] += a[i + k] * b[i + k];
    double rest = 0;
    for (; i < n; ++i) rest += a[i] * b[i];
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7])) + rest;
}

}  // namespace

Array<double> log_probabilities(const Logits& logits, const int64_t* rows, size_t count,
                                const Workers& workers) {
    Array<double> out(count * logits.classes);
    const auto edges = row_blocks(logits, count);
    run_vectorised(workers, edges.size() - 1, [&](size_t block) {
        std::vector<double> odds(logits.classes);
        for (size_t i = edges[block]; i < edges[block + 1]; ++i) {
            double* const log_p = &out[i * logits.classes];
            const double log_total = std::log(fill_odds(logits, rows[i], log_p, odds.data()));
            for (size_t c = 0; c < logits.classes; ++c) log_p[c] -= log_total;
        }
    });
    return out;
}

Array<double> loss_and_derivatives(const Logits& logits, const int64_t* rows, size_t count,
                                   const int32_t* truth, const double* importance,
                                   bool with_offsets, const Workers& workers) {
    const size_t tables = logits.scores.size(), classes = logits.classes;
    const size_t n = tables + (with_offsets ? classes : 0), size = 1 + n + n * n;
    const auto edges = row_blocks(logits, count);
    Array<double> sums(edges.size() * size, 0.0);
    run_vectorised(workers, edges.size() - 1, [&](size_t block) {
        double *const loss = &sums[(block + 1) * size], *const gradient = loss + 1;
        double* const hessian = gradient + n;  // its lower triangle
        std::vector<double> shifted(classes), p(classes), mean(tables), centred(tables);
        std::vector<size_t> likely;
        for (size_t i = edges[block]; i < edges[block + 1]; ++i) {
            const size_t row = rows[i];
            const double times = importance ? importance[row] : 1;
            const double total = fill_odds(logits, row, shifted.data(), p.data());
            *loss += times * (std::log(total) - shifted[truth[row]]);
            auto value = [&](size_t t, size_t c) {
                return logits.scale[t][row] * logits.scores[t][row * classes + c];
            };
            likely.clear();
            // What is left out must be small beside the row's whole doubt, however sure it is.
            const double least = least_curving * (total - 1);
            for (size_t c = 0; c < classes; ++c) {
                if (p[c] > least) likely.push_back(c);
                p[c] /= total;
            }
            for (size_t t = 0; t < tables; ++t) {
                mean[t] =
                    logits.scale[t][row] * dot(p.data(), logits.scores[t] + row * classes, classes);
                gradient[t] += times * (mean[t] - value(t, truth[row]));
            }
            if (with_offsets) {
                for (size_t c = 0; c < classes; ++c) {
                    gradient[tables + c] += times * p[c];
                    hessian[(tables + c) * (n + 1)] += times * p[c] * (1 - p[c]);
                }
                gradient[tables + truth[row]] -= times;
            }
            for (size_t k = 0; k < likely.size(); ++k) {
                const size_t c = likely[k];
                const double mass = times * p[c];
                for (size_t t = 0; t < tables; ++t) centred[t] = value(t, c) - mean[t];
                for (size_t t = 0; t < tables; ++t) {
                    const double pull = mass * centred[t];
                    for (size_t u = 0; u <= t; ++u) hessian[t * n + u] += pull * centred[u];
                }
                if (!with_offsets) continue;
                double* const of_class = hessian + (tables + c) * n;
                for (size_t t = 0; t < tables; ++t) of_class[t] += mass * centred[t];
                for (size_t j = 0; j < k; ++j) of_class[tables + likely[j]] -= mass * p[likely[j]];
            }
        }
    });
    for (size_t at = size; at < sums.size(); ++at) sums[at % size] += sums[at];
    sums.resize(size);
    double* const hessian = &sums[1 + n];
    for (size_t i = 0; i < n; ++i)
        for (size_t j = 0; j < i; ++j) hessian[j * n + i] = hessian[i * n + j];
    return sums;
}

}  // namespace guileless
