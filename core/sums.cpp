#include "sums.h"

namespace guileless {

Array<double> tally(const Entries& rows, const double* by_count, const double* scale, size_t size,
                    const Workers& workers) {
    Array<double> out(size, 0.0);
    rows.for_each(workers.at_most(1), [&](size_t row) {
        const double row_scale = scale ? scale[row] : 1;
        for (int64_t entry = rows.begin[row]; entry < rows.end[row]; ++entry)
            out[rows.index[entry]] += row_scale * by_count[rows.count[entry]];
    });
    return out;
}

Array<double> feature_sums(const Entries& rows, const double* by_count, const double* weight,
                           const Workers& workers) {
    Array<double> out(rows.size);
    const double nothing = 0;
    rows.for_each(workers, [&](size_t row) {
        double sum = 0;
        for (int64_t entry = rows.begin[row]; entry < rows.end[row]; ++entry) {
            const int32_t feature = rows.index[entry];
            const double factor = weight ? *(feature < 0 ? &nothing : weight + feature) : 1;
            sum += by_count[rows.count[entry]] * factor;
        }
        out[row] = sum;
    });
    return out;
}

void add_scores(const Entries& rows, const double* by_count, const double* scale,
                const Layout& layout, Weights weights, double* out, const Workers& workers) {
    const size_t classes = layout.classes;
    rows.for_each(workers, [&](size_t row) {
        thread_local std::vector<double> row_sums;
        row_sums.assign(classes, 0);
        double* __restrict const sums = row_sums.data();
        double length = 0;
        struct Found {
            int32_t begin, end;
            double value;
        } run[64];
        // In runs, so that a feature's cells have arrived by the time they are added.
        for (int64_t entry = rows.begin[row]; entry < rows.end[row];) {
            size_t found = 0;
            for (const int64_t stop = std::min(rows.end[row], entry + 64); entry < stop; ++entry) {
                const int32_t feature = rows.index[entry], in_range = std::max(feature, 0);
                const int32_t begin = layout.start[in_range];
                const double factor = layout.factor ? layout.factor[in_range] : 1;
                run[found] = {begin, layout.start[in_range + 1],
                              by_count[rows.count[entry]] * factor};
                found += feature >= 0;
                prefetch(layout.label + begin);
                prefetch(weights.per_cell + begin);
            }
            for (size_t i = 0; i < found; ++i) {
                const auto [begin, end, value] = run[i];
                const double* __restrict const from = weights.per_cell + begin;
                length += value;
                if (size_t(end - begin) == classes)  // a common word: no labels to look up
                    for (size_t c = 0; c < classes; ++c) sums[c] += value * from[c];
                else
                    for (int32_t k = 0; k < end - begin; ++k)
                        sums[layout.label[begin + k]] += value * from[k];
            }
        }
        for (size_t c = 0; c < classes; ++c)
            out[row * classes + c] +=
                (scale ? scale[row] : 1) * (sums[c] + length * weights.per_class[c]);
    });
}

}  // namespace guileless
