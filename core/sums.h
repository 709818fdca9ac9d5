// The sums that count and score. Each is added up in an order that the data alone decides.
#pragma once

#include <cstdint>

#include "memory.h"
#include "parallel.h"

namespace guileless {

// Some documents: row d is entries [begin[d], end[d]). An entry's value is by_count[count].
struct Rows {
    size_t size;
    const int64_t *begin, *end;
    const int32_t* index;  // each entry's feature or cell; negative where unknown
    const int32_t* count;
};

// A cell is a (feature, class) pair that occurs. Feature f has cells [start[f], start[f + 1]),
// in class order.
struct Cells {
    Array<int32_t> start, label;
    Array<int64_t> documents;
    Array<int32_t> of_entry;
};

Cells find_cells(const Rows& rows, const int32_t* labels, size_t entries, size_t features,
                 const Workers& workers);

// out[index] = the sum of scale[row] x value over the rows' entries. `scale` may be null.
Array<double> tally(const Rows& rows, const double* by_count, const double* scale, size_t size,
                    const Workers& workers);

// out[row] = the sum of value x weight[feature]. With no weights, of every value, known or not.
Array<double> feature_sums(const Rows& rows, const double* by_count, const double* weight,
                           const Workers& workers);

// out[table][row][class] = the sum of value x weights[table][cell] over the cells of the row's
// features. Up to `tables_per_pass` tables share one walk over the rows.
constexpr size_t tables_per_pass = 8;
Array<double> class_sums(const Rows& rows, const double* by_count, const int32_t* cell_start,
                         const int32_t* cell_label, size_t cells, size_t classes,
                         const std::vector<const double*>& weights, const Workers& workers);

// The rows with only the features that `keep` allows, renumbered: new feature i is used[i].
struct Compacted {
    Array<int64_t> start;
    Array<int32_t> feature, count, used;
};

Compacted compact(const Rows& rows, const bool* keep, size_t features, const Workers& workers);

}  // namespace guileless
