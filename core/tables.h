// Passes over a table of counts, which every fold repeats. In NumPy each took several.
#pragma once

#include <limits>

#include "elementary.h"
#include "sums.h"
#include "vectors.h"

namespace guileless {

// Calls visit(first cell, how many, the feature of each) for runs of features. Most features have
// a cell or two, so a loop over one feature's cells would spend its time on mispredicting its end.
template <class Visit>
void for_runs_of_cells(const int32_t* start, size_t features, Visit visit) {
    constexpr size_t run = 1024, stride = 8;
    std::vector<int32_t> owners;
    for (size_t first = 0; first < features; first += run) {
        const size_t last = std::min(first + run, features), cells = start[last] - start[first];
        if (owners.size() < cells + stride) owners.resize(cells + stride);
        int32_t* owner = owners.data();
        for (size_t f = first; f < last; ++f) {
            // Whole strides overshoot, and the next feature covers it.
            const size_t size = start[f + 1] - start[f];
            std::fill_n(owner, stride, int32_t(f));
            for (size_t done = stride; done < size; done += stride)
                std::fill_n(owner + done, stride, int32_t(f));
            owner += size;
        }
        visit(size_t(start[first]), cells, owners.data());
    }
}

// out[f] = the sum of feature f's cells.
inline Array<double> sum_by_feature(const int32_t* start, size_t features, const double* values) {
    Array<double> out(features);
    for (size_t f = 0; f < features; ++f) {
        const int32_t first = start[f], size = start[f + 1] - first;
        // One cell or two is a coin toss, so the second takes no branch.
        double sum = size ? values[first] + values[first + (size > 1)] * (size > 1) : 0;
        for (int32_t i = 2; i < size; ++i) sum += values[first + i];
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
    // Neighbouring cells often have one class, so each of four in a row adds to a sum of its own.
    constexpr size_t strands = 4;
    std::vector<double> partial(strands * layout.classes, 0.0);
    auto add = [=, sums = partial.data(), least = out.least.data()](size_t cell, double factor) {
        const double value = values[cell] * factor * (documents[cell] > 0);
        const int32_t label = layout.label[cell];
        sums[label * strands + cell % strands] += value;
        // As bits, less one, 0 is the largest number. One comparison then seldom holds.
        if (same_bits<uint64_t>(value) - 1 < same_bits<uint64_t>(least[label]) - 1)
            least[label] = value;
    };
    if (!layout.factor)
        for (size_t cell = 0, cells = layout.start[features]; cell < cells; ++cell) add(cell, 1);
    else
        for_runs_of_cells(layout.start, features,
                          [=](size_t first, size_t cells, const int32_t* owner) {
                              for (size_t i = 0; i < cells; ++i)
                                  add(first + i, layout.factor[owner[i]]);
                          });
    for (size_t at = 0; at < partial.size(); ++at) out.sum[at / strands] += partial[at];
    return out;
}

// The cells of some features that hold a document, end to end, and where each came from.
struct Selection {
    Array<int32_t> start;
    Array<int64_t> source;
};

inline Selection select_cells(const int32_t* start, const double* documents,
                              const int32_t* features, size_t count) {
    // Where each feature's cells would start if all were kept, and the distance to their source.
    Array<int32_t> packed(count + 1, 0), shift(count);
    for (size_t i = 0; i < count; ++i) {
        shift[i] = start[features[i]] - packed[i];
        packed[i + 1] = start[features[i] + 1] - shift[i];
    }
    Selection out{Array<int32_t>(count + 1, 0), Array<int64_t>(packed[count])};
    size_t kept = 0;
    for_runs_of_cells(packed.data(), count, [&](size_t first, size_t cells, int32_t* owner) {
        size_t next = kept;
        for (size_t i = 0; i < cells; ++i) {
            const int64_t cell = out.source[next] = int64_t(first + i) + shift[owner[i]];
            next += documents[cell] > 0;
            out.start[owner[i] + 1] = int32_t(next);
        }
        kept = next;
    });
    // A feature with no cell at all ends where the one before it does.
    for (size_t i = 0; i < count; ++i) out.start[i + 1] = std::max(out.start[i + 1], out.start[i]);
    out.source.resize(kept);
    return out;
}

}  // namespace guileless
