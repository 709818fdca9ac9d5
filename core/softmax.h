// The sums over rows that one Newton step of a conditional logit model needs.
#pragma once

#include <cstdint>

#include "memory.h"
#include "parallel.h"

namespace guileless {

// logit[row][c] = base[fold[row]][c] + offset[c] + the sum of weight[t] x scale[t][row] x
// scores[t][row][c] over the tables t.
struct Logits {
    std::vector<const float*> scores;
    std::vector<const double*> scale;
    const double *weight, *offset, *base;
    const int32_t* fold;
    size_t classes;
};

// out[i][c] = log P(c) for row rows[i].
Array<double> log_probabilities(const Logits& logits, const int64_t* rows, size_t count,
                                const Workers& workers);

// The log loss of these rows, each times its importance, and then its gradient and its Hessian in
// the tables' weights and, if asked, the offsets: 1 + n + n x n numbers.
Array<double> loss_and_derivatives(const Logits& logits, const int64_t* rows, size_t count,
                                   const int32_t* truth, const double* importance,
                                   bool with_offsets, const Workers& workers);

}  // namespace guileless
