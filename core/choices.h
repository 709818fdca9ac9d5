// From scores to classes, and from classes to the tallies that a search is judged by.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "memory.h"
#include "vectors.h"

namespace guileless {

// The first class whose score is within `tolerance` of the highest.
template <class Score>
size_t best_class(size_t classes, double tolerance, Score score) {
    const double enough = highest(classes, score) - tolerance;
    size_t c = 0;
    while (c + 1 < classes && !(score(c) >= enough)) ++c;
    return c;
}

// Each row's best class under score + bias.
inline Array<int16_t> best_classes(const double* scores, const double* bias, size_t rows,
                                   size_t classes, double tolerance) {
    Array<int16_t> out(rows);
    vectorised([&] {
        for (size_t row = 0; row < rows; ++row, scores += classes)
            out[row] = int16_t(
                best_class(classes, tolerance, [&](size_t c) { return scores[c] + bias[c]; }));
    });
    return out;
}

// Each row's class at t = `lowest`, and every change of it up to t = 0.
struct Crossings {
    Array<int64_t> first, row, from, to;
    Array<double> at;
};

// Class c scores height[row][c] + slope[row][c] x t. This walks along the top of a row's lines.
inline Crossings find_crossings(const double* height, const double* slope, size_t rows,
                                size_t classes, double lowest, double tolerance) {
    constexpr double never = std::numeric_limits<double>::infinity();
    Crossings out;
    std::vector<double> meets(classes);
    for (size_t row = 0; row < rows; ++row, height += classes, slope += classes) {
        size_t top =
            best_class(classes, tolerance, [&](size_t c) { return height[c] + slope[c] * lowest; });
        out.first.push_back(int64_t(top));
        auto change = [&](double at, size_t rival) {
            out.at.push_back(at);
            out.row.push_back(int64_t(row));
            out.from.push_back(int64_t(top));
            out.to.push_back(int64_t(top = rival));
        };
        for (double at = lowest;;) {
            for (size_t c = 0; c < classes; ++c) {
                const double gain = slope[c] - slope[top];
                meets[c] = gain > tolerance ? (height[top] - height[c]) / gain : never;
            }
            const size_t rival =
                best_class(classes, tolerance, [&](size_t c) { return -meets[c]; });
            at = std::max(meets[rival], at);
            if (!(at < -tolerance)) break;
            change(at, rival);
        }
        // Exact ties are common at 0, where K equals a real ratio.
        const size_t last = best_class(classes, tolerance, [&](size_t c) { return height[c]; });
        if (last != top) change(0, last);
    }
    return out;
}

// out[cell][sample] = the sum over bundles of totals[bundle][cell] x draws[bundle][sample].
// BLAS would spread each such product over threads, and on a busy machine wait long for them.
inline Array<double> resample(const double* totals, const double* draws, size_t bundles,
                              size_t cells, size_t samples) {
    Array<double> out(cells * samples, 0.0);
    vectorised([&] {
        for (size_t cell = 0; cell < cells; ++cell)
            for (size_t bundle = 0; bundle < bundles; ++bundle)
                if (const double total = totals[bundle * cells + cell]; total != 0)
                    add_scaled(out.data() + cell * samples, total, draws + bundle * samples,
                               samples);
    });
    return out;
}

}  // namespace guileless
