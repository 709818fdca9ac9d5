// Sparse matrices by rows. Each sum is added up in an order that the data alone decides.
#pragma once

#include <cstdint>

#include "memory.h"
#include "parallel.h"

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

Sparse transposed(const SparseView& matrix);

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
