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

// One row's logits less the largest, and e to those.
struct Odds {
    explicit Odds(size_t classes) : shifted(classes), odds(classes), evidence_(classes) {}

    std::vector<double> shifted, odds;
    double total = 0;

    void fill(const Logits& logits, size_t row) {
        const size_t classes = logits.classes;
        float* __restrict const evidence = evidence_.data();
        std::fill_n(evidence, classes, 0.0f);
        for (size_t t = 0; t < logits.scores.size(); ++t) {
            const float* const scores = logits.scores[t] + row * classes;
            const float weight = float(logits.weight[t] * logits.scale[t][row]);
            if (weight != 0)
                for (size_t c = 0; c < classes; ++c) evidence[c] += weight * scores[c];
        }
        const double* const base = logits.base + logits.fold[row] * classes;
        for (size_t c = 0; c < classes; ++c) shifted[c] = base[c] + logits.offset[c] + evidence[c];
        const double largest = highest(classes, [&](size_t c) { return shifted[c]; });
        for (size_t c = 0; c < classes; ++c) {
            shifted[c] -= largest;
            odds[c] = std::max(shifted[c], -50.0);  // any less adds nothing, but may be slow to add
        }
        for (size_t c = 0; c < classes; ++c) odds[c] = exp_of(odds[c]);
        total = in_strands(
            classes, 0.0, [&](size_t c) { return odds[c]; }, std::plus<>());
    }

private:
    std::vector<float> evidence_;
};

// The tables are too many for the processor to follow by itself.
void expect_row(const Logits& logits, size_t row) {
    for (const float* scores : logits.scores)
        for (size_t c = 0; c < logits.classes; c += 16) prefetch(scores + row * logits.classes + c);
}

}  // namespace

Array<double> log_probabilities(const Logits& logits, const int64_t* rows, size_t count,
                                const Workers& workers) {
    Array<double> out(count * logits.classes);
    const auto edges = row_blocks(logits, count);
    run_vectorised(workers, edges.size() - 1, [&](size_t block) {
        Odds of_row(logits.classes);
        for (size_t i = edges[block]; i < edges[block + 1]; ++i) {
            of_row.fill(logits, rows[i]);
            const double log_total = std::log(of_row.total);
            for (size_t c = 0; c < logits.classes; ++c)
                out[i * logits.classes + c] = of_row.shifted[c] - log_total;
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
        Odds of_row(classes);
        std::vector<double> mean(tables), centred(tables), variance(classes, 0.0);
        std::vector<float> p(classes);
        std::vector<size_t> likely(classes);
        for (size_t i = edges[block]; i < edges[block + 1]; ++i) {
            const size_t row = rows[i];
            const double times = importance ? importance[row] : 1;
            of_row.fill(logits, row);
            expect_row(logits, rows[std::min(i + 1, count - 1)]);
            *loss += times * (std::log(of_row.total) - of_row.shifted[truth[row]]);
            auto value = [&](size_t t, size_t c) {
                return logits.scale[t][row] * logits.scores[t][row * classes + c];
            };
            const double* const odds = of_row.odds.data();
            const double share = 1 / of_row.total;
            for (size_t c = 0; c < classes; ++c) p[c] = float(odds[c] * share);
            for (size_t t = 0; t < tables; ++t) {
                const float* const scores = logits.scores[t] + row * classes;
                auto term = [&](size_t c) { return p[c] * scores[c]; };
                mean[t] = logits.scale[t][row] * in_strands(classes, 0.0f, term, std::plus<>());
                gradient[t] += times * (mean[t] - value(t, truth[row]));
            }
            if (with_offsets) {
                for (size_t c = 0; c < classes; ++c) {
                    gradient[tables + c] += times * p[c];
                    variance[c] += times * p[c] * (1 - p[c]);
                }
                gradient[tables + truth[row]] -= times;
            }
            // What is left out must be small beside the row's whole doubt, however sure it is.
            const double least = least_curving * (of_row.total - 1);
            size_t found = 0;
            for (size_t c = 0; c < classes; ++c) likely[found] = c, found += odds[c] > least;
            for (size_t k = 0; k < found; ++k) {
                const size_t c = likely[k];
                const double mass = times * p[c];
                for (size_t t = 0; t < tables; ++t) centred[t] = value(t, c) - mean[t];
                for (size_t t = 0; t < tables; ++t)
                    add_scaled(hessian + t * n, mass * centred[t], centred.data(), t + 1);
                if (!with_offsets) continue;
                double* const of_class = hessian + (tables + c) * n;
                add_scaled(of_class, mass, centred.data(), tables);
                for (size_t j = 0; j < k; ++j) of_class[tables + likely[j]] -= mass * p[likely[j]];
            }
        }
        for (size_t c = tables; c < n; ++c) hessian[c * (n + 1)] = variance[c - tables];
    });
    for (size_t block = 1; block < edges.size(); ++block)
        add_scaled(sums.data(), 1, &sums[block * size], size);
    sums.resize(size);
    double* const hessian = &sums[1 + n];
    for (size_t i = 0; i < n; ++i)
        for (size_t j = 0; j < i; ++j) hessian[j * n + i] = hessian[i * n + j];
    return sums;
}

}  // namespace guileless
