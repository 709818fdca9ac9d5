#include "postings.h"

#include "vocabulary.h"

namespace guileless {

Postings::Postings(const Entries& rows, const bool* keep, size_t features, const Workers& workers)
    : rows_(rows.size) {
    checked_id(rows.size);
    auto for_each_known = [&](auto visit) {
        rows.for_each(workers.at_most(1), [&](size_t row) {
            for (int64_t entry = rows.begin[row]; entry < rows.end[row]; ++entry)
                if (rows.index[entry] >= 0) visit(rows.index[entry], row, entry);
        });
    };
    Array<int32_t> cursor(features, 0);
    size_t entries = 0;
    for_each_known([&](int32_t feature, size_t, int64_t) { ++cursor[feature], ++entries; });
    checked_id(entries);

    // Features that aren't kept write past the end, which spares the loops a branch.
    used.resize(std::min(features, entries) + 1);
    start_.resize(used.size());
    size_t kept = 0, filled = 0;
    for (size_t f = 0; f < features; ++f) {
        const size_t size = keep[f] * cursor[f];
        used[kept] = int32_t(f);
        start_[kept] = filled;
        cursor[f] = size ? int32_t(filled) : unknown;
        kept += size > 0;
        filled += size;
    }
    used.resize(kept);
    start_[kept] = filled;
    postings_.resize(filled + 1);
    for_each_known([&](int32_t feature, size_t row, int64_t entry) {
        const bool is_kept = cursor[feature] != unknown;
        postings_[is_kept ? cursor[feature] : filled] = {int32_t(row), rows.count[entry]};
        cursor[feature] += is_kept;
    });
}

// A row's sums for `width` tables lie side by side, and are added with vector instructions.
template <size_t width>
void Postings::score(const double* by_count, const double* scale, const Layout& layout,
                     const Weights* tables, size_t count, double* out,
                     const Workers& workers) const {
    struct alignas(8 * width) Lanes {
        double of[width];
    };
    const size_t classes = layout.classes;
    std::vector<Lanes> sums(rows_ * classes), own(classes);
    std::vector<double> length(rows_);
    const auto edges =
        block_edges(used.size(), 1 << 18, [&](size_t f) { return start_[f + 1] - start_[f]; });
    workers.at_most(1).run(edges.size() - 1, [&](size_t block, size_t) {
        for (size_t f = edges[block]; f < edges[block + 1]; ++f) {
            const size_t first = layout.start[f], cells = layout.start[f + 1] - first;
            const int32_t* const label = layout.label + first;
            for (size_t k = 0; k < cells; ++k)
                for (size_t t = 0; t < width; ++t)
                    own[k].of[t] = tables[std::min(t, count - 1)].per_cell[first + k];
            const double factor = layout.factor ? layout.factor[f] : 1;
            for (size_t p = start_[f]; p < start_[f + 1]; ++p) {
                const double value = by_count[postings_[p].count] * factor;
                length[postings_[p].row] += value;
                Lanes* __restrict const to = &sums[postings_[p].row * classes];
                const Lanes* __restrict const from = own.data();
                for (size_t k = 0; k < cells; ++k) {
                    Lanes sum = to[label[k]];
                    for (size_t t = 0; t < width; ++t) sum.of[t] += value * from[k].of[t];
                    to[label[k]] = sum;
                }
            }
        }
    });
    for (size_t row = 0; row < rows_; ++row)
        for (size_t t = 0; t < count; ++t)
            for (size_t c = 0; c < classes; ++c)
                out[(t * rows_ + row) * classes + c] =
                    (scale ? scale[row] : 1) *
                    (sums[row * classes + c].of[t] + length[row] * tables[t].per_class[c]);
}

Array<double> Postings::scores(const double* by_count, const double* scale, const Layout& layout,
                               const std::vector<Weights>& tables, const Workers& workers) const {
    const size_t size = rows_ * layout.classes;
    Array<double> out(tables.size() * size);
    for (size_t first = 0; first < tables.size(); first += tables_per_pass) {
        const size_t count = std::min(tables_per_pass, tables.size() - first);
        const auto pass = count == 1   ? &Postings::score<1>
                          : count == 2 ? &Postings::score<2>
                          : count <= 4 ? &Postings::score<4>
                                       : &Postings::score<tables_per_pass>;
        (this->*pass)(by_count, scale, layout, &tables[first], count, out.data() + first * size,
                      workers);
    }
    return out;
}

}  // namespace guileless
