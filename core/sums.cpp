#include "sums.h"

namespace guileless {

Array<double> tally(const Entries& rows, const double* by_count, const double* scale, size_t size,
                    const Workers& workers) {
    Array<double> out(size, 0.0);
    rows.for_each(workers.at_most(1), [&](size_t row) {
        const double row_scale = scale ? scale[row] : 1;
        for (int64_t entry = rows.begin[row], end = rows.end[row]; entry < end; ++entry) {
            rows.expect(out.data(), entry, end);
            out[rows.index[entry]] += row_scale * by_count[rows.count[entry]];
        }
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

}  // namespace guileless
