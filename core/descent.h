// Dual coordinate descent for the linear SVM with squared hinge loss (Hsieh et al., 2008).
//
// Up to 16 problems on one matrix run side by side, each in a lane of a vector, so a feature's
// weights for all of them are one cache line. No lane reads another, and every processor does the
// same operations in the same order, so a problem's answer never depends on its company.
#pragma once

#include "sparse.h"

namespace guileless {

constexpr size_t few_lanes = 8, many_lanes = 16;

// The rows x that are being separated. The product of two of them is
//     scale[i] x scale[j] x the sum over columns c of gain[c] x X[i, c] x X[j, c],
// where X is `matrix`, or matrix x parts, which is never formed.
struct Design {
    SparseView matrix;
    const SparseView* parts;  // a matrix of ones; may be null
    const float* scale;
    const float* gain;     // [column], or with `gain_by_lane` [column][lane]
    bool gain_by_lane;     // not with `parts`
    const float* squares;  // each row's product with itself before scaling, unless `gain_by_lane`
    // A column from here on counts in a lane's scores only if two of its training rows have it.
    size_t first_prunable;
};

// Arrays are [lane][row].
struct Problems {
    size_t lanes;       // 1, few_lanes or many_lanes
    const float* cost;  // C for a positive row, -C for a negative one, 0 for one held out
    const float* own;   // what features that no other row has add to `squares`
    const float* base;  // a score that the row has already; may be null
    float bias_gain;    // of a feature that is 1 in every row
    // A row with no dual that is within this of the margin is left alone, and sits out its next
    // turn. Among many classes that is most rows. With 0, descent converges to the exact answer.
    float slack;
    const int32_t* order;
    size_t steps;  // the rows to visit, in turn
    // Over this many at the end, steps shrink to nothing. Otherwise the last few rows would
    // have the last word on the bias and the common features.
    size_t calming_steps;
    // [column of the matrix][lane]: value x scale x dual, summed over earlier rows; may be null.
    // Descent goes on from the weights that those give, adds these rows, and scores none.
    float* sums;
};

// A row's score is its base + the sum over rows j of dual[j] x (its product with j + bias_gain).
struct Solution {
    Array<float> dual;   // alpha, with the sign of the row's side
    Array<float> score;  // of the rows that a lane holds out; otherwise of no meaning
};

Solution descend(const Design& design, const Problems& problems, int vector_bits);

// [column][lane]: (log_of[positive rows with it] - log_of[negative ones] - offset[lane]) ** 2.
Array<float> squared_ratios(const SparseView& by_column, size_t lanes, const float* cost,
                            const float* log_of, const float* offset);

}  // namespace guileless
