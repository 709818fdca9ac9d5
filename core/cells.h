// Finds the cells, the (feature, class) pairs that occur, and counts them.
#pragma once

#include "sums.h"

namespace guileless {

// Feature f has cells [start[f], start[f + 1]), in class order.
struct Cells {
    Array<int32_t> start, label;
    Array<double> documents, occurrences;
};

// The rows hold no unknown feature. Also writes each entry's cell.
Cells find_cells(const Entries& rows, const int32_t* labels, size_t features, int32_t* of_entry,
                 const Workers& workers);

}  // namespace guileless
