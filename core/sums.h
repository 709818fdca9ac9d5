// The sums that count and score. Each is added up in an order that the data alone decides.
#pragma once

#include <algorithm>
#include <cstdint>

#include "memory.h"
#include "parallel.h"

namespace guileless {

// Some documents: row d is entries [begin[d], end[d]). An entry's value is by_count[count].
struct Entries {
    size_t size;
    const int64_t *begin, *end;
    const int32_t* index;  // each entry's feature or cell; negative where unknown
    const int32_t* count;

    // Asks early for the element of `table` that a later entry of the row will need.
    template <class T>
    void expect(const T* table, int64_t entry, int64_t row_end) const {
        prefetch(table + std::max(0, index[std::min<int64_t>(entry + lookahead, row_end - 1)]));
    }

    template <class Visit>
    void for_each(const Workers& workers, Visit visit) const {
        const auto edges =
            block_edges(size, 1 << 16, [&](size_t row) { return end[row] - begin[row]; });
        workers.run(edges.size() - 1, [&](size_t block, size_t) {
            for (size_t row = edges[block]; row < edges[block + 1]; ++row) visit(row);
        });
    }
};

// Feature f has cells [start[f], start[f + 1]), in class order, and counts factor[f] times.
struct Layout {
    const int32_t *start, *label;
    const double* factor;  // null: 1 for every feature
    size_t classes;
};

// A feature adds value x factor x (per_class[c] + per_cell[its cell in c, if any]) to class c.
struct Weights {
    const double *per_class, *per_cell;
};

// out[index] = the sum of scale[row] x value over the rows' entries. `scale` may be null.
Array<double> tally(const Entries& rows, const double* by_count, const double* scale, size_t size,
                    const Workers& workers);

// out[row] = the sum of value x weight[feature]. With no weights, of every value, known or not.
Array<double> feature_sums(const Entries& rows, const double* by_count, const double* weight,
                           const Workers& workers);

}  // namespace guileless
