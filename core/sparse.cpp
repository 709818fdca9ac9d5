#include "sparse.h"

#include <optional>
#include <numeric>

#include "vocabulary.h"

namespace guileless {
namespace {

std::vector<size_t> row_blocks(const SparseView& matrix, size_t cost_of_row) {
    return block_edges(matrix.rows, 1 << 16, [&](size_t row) {
        return size_t(matrix.start[row + 1] - matrix.start[row]) + cost_of_row;
    });
}

}  // namespace

Sparse transposed(const SparseView& matrix) {
    const size_t entries = matrix.entries();
    Sparse out{matrix.rows, Array<int64_t>(matrix.columns + 2, 0), Array<int32_t>(entries),
               Array<float>(matrix.value ? entries : 0)};
    for (size_t e = 0; e < entries; ++e) ++out.start[matrix.index[e] + 2];
    std::partial_sum(out.start.begin(), out.start.end(), out.start.begin());
    int64_t* const next = out.start.data() + 1;
    for (size_t row = 0; row < matrix.rows; ++row)
        for (int64_t e = matrix.start[row]; e < matrix.start[row + 1]; ++e) {
            const int64_t at = next[matrix.index[e]]++;
            out.index[at] = int32_t(row);
            if (matrix.value) out.value[at] = matrix.value[e];
        }
    out.start.pop_back();
    return out;
}

Array<double> column_sums(const SparseView& matrix) {
    Array<double> sums(matrix.columns, 0.0);
    for (size_t e = 0; e < matrix.entries(); ++e) sums[matrix.index[e]] += matrix.at(e);
    return sums;
}

Sparse renumbered(const SparseView& matrix, const int32_t* new_column, size_t columns) {
    const size_t room = matrix.entries() + 1;
    size_t kept = 0;
    Sparse out{columns, Array<int64_t>(matrix.rows + 1, 0), Array<int32_t>(room),
               Array<float>(matrix.value ? room : 0)};
    int32_t* const index = out.index.data();
    float* const value = out.value.data();
    Array<int32_t> found;
    for (size_t row = 0; row < matrix.rows && matrix.columns; ++row) {
        const int32_t* const old = matrix.index + matrix.start[row];
        const auto size = size_t(matrix.start[row + 1] - matrix.start[row]);
        if (found.size() < size) found.resize(size);
        // Which entries go is a coin toss, so masks stand in for branches. Looking all of them up
        // first lets their cache misses overlap.
        for (size_t e = 0; e < size; ++e) {
            const int32_t all_if_gone = -int32_t(old[e] < 0);
            found[e] = new_column[old[e] & ~all_if_gone] | all_if_gone;
        }
        for (size_t e = 0; e < size; ++e) {
            if (matrix.value) value[kept] = matrix.value[matrix.start[row] + e];
            index[kept] = found[e];
            kept += found[e] >= 0;
        }
        out.start[row + 1] = int64_t(kept);
    }
    out.index.resize(kept);
    out.value.resize(matrix.value ? kept : 0);
    if (4 * kept < 3 * room) {
        out.index.shrink_to_fit();
        out.value.shrink_to_fit();
    }
    return out;
}

Sparse product(const SparseView& left, const SparseView& right, const Workers& workers) {
    // The last columns are often empty, as those of updates are after training.
    size_t columns = 0;
    for (size_t e = 0; e < right.entries(); ++e)
        columns = std::max<size_t>(columns, right.index[e] + 1);
    const std::vector<size_t> edges = row_blocks(left, columns / 8);
    std::vector<Sparse> blocks(edges.size() - 1);
    Sparse out{right.columns, Array<int64_t>(left.rows + 1, 0), {}, {}};
    workers.run(blocks.size(), [&](size_t b, size_t) {
        std::vector<double> sums(columns, 0.0);
        std::vector<int32_t> index(columns);
        std::vector<float> value(columns);
        for (size_t row = edges[b]; row < edges[b + 1]; ++row) {
            for (int64_t e = left.start[row]; e < left.start[row + 1]; ++e) {
                const double times = left.at(e);
                const int64_t end = right.start[left.index[e] + 1];
                for (int64_t cell = right.start[left.index[e]]; cell < end; ++cell)
                    sums[right.index[cell]] += times * right.at(cell);
            }
            size_t kept = 0;
            for (size_t column = 0; column < columns; ++column) {
                index[kept] = int32_t(column);
                value[kept] = float(std::exchange(sums[column], 0.0));
                kept += value[kept] != 0;
            }
            blocks[b].index.insert(blocks[b].index.end(), index.data(), index.data() + kept);
            blocks[b].value.insert(blocks[b].value.end(), value.data(), value.data() + kept);
            out.start[row + 1] = int64_t(kept);
        }
    });
    std::partial_sum(out.start.begin(), out.start.end(), out.start.begin());
    out.index.resize(out.start.back());
    out.value.resize(out.start.back());
    workers.run(blocks.size(), [&](size_t b, size_t) {
        const Sparse block = std::move(blocks[b]);
        std::copy(block.index.begin(), block.index.end(), out.index.begin() + out.start[edges[b]]);
        std::copy(block.value.begin(), block.value.end(), out.value.begin() + out.start[edges[b]]);
    });
    return out;
}

namespace {

// Rows of matrix x parts. A row is spelled out first, so that the sums' loop has no other branch.
class Spelling {
public:
    Spelling(const SparseView& parts, const float* gain) : parts_(parts), running_(parts.columns) {
        for (size_t c = 0; c < parts.columns; ++c) running_[c] = {0, gain[c]};
    }

    double squared_length(const SparseView& matrix, size_t row) {
        const int64_t first = matrix.start[row];
        const size_t size =
            spelled_.of(parts_, matrix.index + first, matrix.value ? matrix.value + first : nullptr,
                        size_t(matrix.start[row + 1] - first));
        const int32_t* const index = spelled_.index.data();
        const float* const value = spelled_.value.data();
        Running* const running = running_.data();
        for (size_t e = 0; e < size; ++e) running[index[e]].sum += value[e];
        double total = 0;  // A part's values add up to its sum, so this has the sum's square.
        for (size_t e = 0; e < size; ++e)
            total += value[e] * running[index[e]].sum * running[index[e]].gain;
        for (size_t e = 0; e < size; ++e) running[index[e]].sum = 0;
        return total;
    }

private:
    struct Running {
        float sum, gain;
    };
    const SparseView& parts_;
    Array<Running> running_;
    Spelled spelled_;
};

}  // namespace

Array<float> squared_lengths(const SparseView& matrix, const SparseView* parts, const float* gain,
                             const Workers& workers) {
    const std::vector<size_t> edges = row_blocks(matrix, 0);
    Array<float> out(matrix.rows);
    std::vector<std::optional<Spelling>> scratch(workers.needed_for(edges.size() - 1));
    workers.run(edges.size() - 1, [&](size_t b, size_t worker) {
        if (parts && !scratch[worker]) scratch[worker].emplace(*parts, gain);
        for (size_t row = edges[b]; row < edges[b + 1]; ++row) {
            double total = parts ? scratch[worker]->squared_length(matrix, row) : 0;
            for (int64_t e = matrix.start[row]; !parts && e < matrix.start[row + 1]; ++e)
                total += matrix.at(e) * matrix.at(e) * gain[matrix.index[e]];
            out[row] = float(total);
        }
    });
    return out;
}

Array<int32_t> column_kinds(const SparseView& matrix) {
    Array<uint64_t> hashes(matrix.columns, 0);
    for (size_t row = 0; row < matrix.rows; ++row)
        for (int64_t e = matrix.start[row]; e < matrix.start[row + 1]; ++e)
            hashes[matrix.index[e]] = mix(mix(hashes[matrix.index[e]], row + 1), 1);
    Pairs seen;
    Array<int32_t> kinds(matrix.columns);
    // In runs, since the table makes room for all that it is offered.
    constexpr size_t run = 4096;
    std::vector<Pair> keys(run);
    for (size_t first = 0; first < matrix.columns; first += run) {
        const size_t n = std::min(run, matrix.columns - first);
        for (size_t i = 0; i < n; ++i)
            keys[i] = {int32_t(hashes[first + i]), int32_t(hashes[first + i] >> 32)};
        seen.add_all(keys.data(), n, &kinds[first]);
    }
    return kinds;
}

}  // namespace guileless
