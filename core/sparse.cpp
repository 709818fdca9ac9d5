#include "sparse.h"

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

Sparse renumbered(const SparseView& matrix, const int32_t* new_column, size_t columns) {
    auto column_of = [&](size_t e) {
        return matrix.index[e] < 0 ? -1 : new_column[matrix.index[e]];
    };
    size_t room = 1, kept = 0;
    for (size_t e = 0; e < matrix.entries(); ++e) room += column_of(e) >= 0;
    Sparse out{columns, Array<int64_t>(matrix.rows + 1, 0), Array<int32_t>(room),
               Array<float>(matrix.value ? room : 0)};
    for (size_t row = 0; row < matrix.rows; ++row) {
        for (int64_t e = matrix.start[row]; e < matrix.start[row + 1]; ++e) {
            if (matrix.value) out.value[kept] = matrix.value[e];
            out.index[kept] = column_of(e);
            kept += out.index[kept] >= 0;
        }
        out.start[row + 1] = int64_t(kept);
    }
    out.index.resize(kept);
    out.value.resize(matrix.value ? kept : 0);
    return out;
}

Sparse product(const SparseView& left, const SparseView& right, const Workers& workers) {
    const std::vector<size_t> edges = row_blocks(left, right.columns / 8);
    std::vector<Sparse> blocks(edges.size() - 1);
    Sparse out{right.columns, Array<int64_t>(left.rows + 1, 0), {}, {}};
    workers.run(blocks.size(), [&](size_t b, size_t) {
        std::vector<double> sums(right.columns, 0.0);
        std::vector<int32_t> index(right.columns);
        std::vector<float> value(right.columns);
        for (size_t row = edges[b]; row < edges[b + 1]; ++row) {
            for (int64_t e = left.start[row]; e < left.start[row + 1]; ++e) {
                const double times = left.at(e);
                const int64_t end = right.start[left.index[e] + 1];
                for (int64_t cell = right.start[left.index[e]]; cell < end; ++cell)
                    sums[right.index[cell]] += times * right.at(cell);
            }
            size_t kept = 0;
            for (size_t column = 0; column < right.columns; ++column) {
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

Array<float> squared_lengths(const SparseView& matrix, const SparseView* parts, const float* gain,
                             const Workers& workers) {
    const std::vector<size_t> edges = row_blocks(matrix, 0);
    Array<float> out(matrix.rows);
    struct Running {
        float sum, gain;
        int32_t row;  // that the sum belongs to, so that nothing needs clearing
    };
    std::vector<Array<Running>> scratch(workers.needed_for(edges.size() - 1));
    workers.run(edges.size() - 1, [&](size_t b, size_t worker) {
        Array<Running>& running = scratch[worker];
        if (parts && running.empty()) {
            running.resize(parts->columns);
            for (size_t c = 0; c < parts->columns; ++c) running[c] = {0, gain[c], -1};
        }
        for (size_t row = edges[b]; row < edges[b + 1]; ++row) {
            double total = 0;
            for (int64_t e = matrix.start[row]; e < matrix.start[row + 1]; ++e) {
                const float value = matrix.at(e);
                const int32_t column = matrix.index[e];
                if (!parts) {
                    total += value * value * gain[column];
                    continue;
                }
                float growth = 0;  // (s + v) ** 2 - s ** 2 = v x (2 s + v)
                for (int64_t p = parts->start[column]; p < parts->start[column + 1]; ++p) {
                    Running& part = running[parts->index[p]];
                    const float before = part.sum * float(part.row == int32_t(row));
                    growth += part.gain * (2 * before + value);
                    part.sum = before + value;
                    part.row = int32_t(row);
                }
                total += value * growth;
            }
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
