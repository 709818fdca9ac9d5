// Passes over a table of counts, which every fold repeats. In NumPy each took several.
#pragma once

#include <limits>

#include "elementary.h"
#include "sums.h"
#include "vectors.h"

namespace guileless {

// out[f] = the sum of feature f's cells.
inline Array<double> sum_by_feature(const int32_t* start, size_t features, const double* values) {
    Array<double> out(features);
    for (size_t f = 0; f < features; ++f) {
        double sum = 0;
        for (int32_t cell = start[f]; cell < start[f + 1]; ++cell) sum += values[cell];
        out[f] = sum;
    }
    return out;
}

// In place: log(1 + value), for values of 0 or more.
inline void log_of_one_plus(double* values, size_t n) {
    vectorised([=] {
        for (size_t i = 0; i < n; ++i) values[i] = log_of(1 + values[i]);
    });
}

// Of factor x value, over the cells that hold a document: each class's sum, and its least above 0.
struct ClassTotals {
    Array<double> sum, least;
};

inline ClassTotals sum_by_class(const Layout& layout, size_t features, const double* documents,
                                const double* values) {
    constexpr double none = std::numeric_limits<double>::infinity();
    ClassTotals out{Array<double>(layout.classes, 0.0), Array<double>(layout.classes, none)};
    auto add = [&](int32_t cell, double factor) {
        const double value = values[cell] * factor * (documents[cell] > 0);
        const int32_t label = layout.label[cell];
        out.sum[label] += value;
        if ((value > 0) & (value < out.least[label])) out.least[label] = value;
    };
    if (!layout.factor)
        for (int32_t cell = 0; cell < layout.start[features]; ++cell) add(cell, 1);
    else
        for (size_t f = 0; f < features; ++f)
            for (int32_t cell = layout.start[f]; cell < layout.start[f + 1]; ++cell)
                add(cell, layout.factor[f]);
    return out;
}

// The cells of some features that hold a document, end to end, and where each came from.
struct Selection {
    Array<int32_t> start;
    Array<int64_t> source;
};

inline Selection select_cells(const int32_t* start, const double* documents,
                              const int32_t* features, size_t count) {
    size_t room = 0, kept = 0;
    for (size_t i = 0; i < count; ++i) room += start[features[i] + 1] - start[features[i]];
    Selection out{Array<int32_t>(count + 1, 0), Array<int64_t>(room)};
    for (size_t i = 0; i < count; ++i) {
        for (int32_t cell = start[features[i]]; cell < start[features[i] + 1]; ++cell) {
            out.source[kept] = cell;
            kept += documents[cell] > 0;
        }
        out.start[i + 1] = int32_t(kept);
    }
    out.source.resize(kept);
    return out;
}

}  // namespace guileless
