// Sparse matrices by rows. Each sum is added up in an order that the data alone decides.
#pragma once

#include <cstdint>
#include <cstring>

#include "memory.h"
#include "parallel.h"

#ifdef __GNUC__
#define ALWAYS_INLINE inline __attribute__((always_inline))
#else
#define ALWAYS_INLINE inline
#endif

namespace guileless {

// Row r is entries [start[r], start[r + 1]). A column that a row lists twice counts twice.
struct SparseView {
    size_t rows, columns;
    const int64_t* start;
    const int32_t* index;
    const float* value;  // null: 1 for every entry

    float at(int64_t entry) const { return value ? value[entry] : 1.0f; }
    size_t entries() const { return size_t(start[rows]); }
};

struct Sparse {
    size_t columns;
    Array<int64_t> start;
    Array<int32_t> index;
    Array<float> value;  // empty where the source has none
};

// A row of matrix x parts, with a part listed once for each time it occurs.
struct Spelled {
    std::vector<int32_t> index;
    std::vector<float> value;

    // From the row's entries in the matrix, whose `values` may be null. Gives the size.
    ALWAYS_INLINE size_t of(const SparseView& parts, const int32_t* columns, const float* values,
                            size_t entries) {
        size_t size = 0;
        for (size_t e = 0; e < entries; ++e) {
            prefetch(parts.index + parts.start[columns[e]]);
            size += size_t(parts.start[columns[e] + 1] - parts.start[columns[e]]);
        }
        constexpr size_t stride = 16;
        if (index.size() < size + stride) {
            index.resize(size + stride);
            value.resize(size + stride);
        }
        const int32_t* const parts_end = parts.index + parts.entries();
        for (size_t e = 0, at = 0; e < entries; ++e) {
            const int32_t* const word = parts.index + parts.start[columns[e]];
            const auto length = size_t(parts.start[columns[e] + 1] - parts.start[columns[e]]);
            const float own = values ? values[e] : 1;
            // Whole strides overshoot, and the next word covers it: an exact end is mispredicted.
            for (size_t done = 0; done < length; done += stride) {
                if (size_t(parts_end - (word + done)) >= stride)
                    std::memcpy(&index[at + done], word + done, stride * sizeof(int32_t));
                else
                    std::copy(word + done, parts_end, &index[at + done]);
                std::fill_n(&value[at + done], stride, own);
            }
            at += length;
        }
        return size;
    }
};

Sparse transposed(const SparseView& matrix);

Array<double> column_sums(const SparseView& matrix);

// Column c becomes column new_column[c], or goes if that or c is negative.
Sparse renumbered(const SparseView& matrix, const int32_t* new_column, size_t columns);

// For a narrow `right`. Rows come out in column order, with no zeros.
Sparse product(const SparseView& left, const SparseView& right, const Workers& workers);

// out[row] = the sum of value ** 2 x gain[column], over the rows of matrix x parts.
// With null `parts`, of the matrix itself, entry by entry.
Array<float> squared_lengths(const SparseView& matrix, const SparseView* parts, const float* gain,
                             const Workers& workers);

// Of a matrix of ones: a number for each set of equal columns, counting up as they are met.
// Columns are told apart by a 64-bit hash.
Array<int32_t> column_kinds(const SparseView& matrix);

}  // namespace guileless
