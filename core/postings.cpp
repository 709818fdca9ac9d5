#include "postings.h"

#include <numeric>

#include "vectors.h"
#include "vocabulary.h"

namespace guileless {

Postings::Postings(const Entries& rows, const bool* keep, size_t features, const Workers& workers)
    : rows_(rows.size) {
    checked_id(rows.size);
    Array<int32_t> cursor(features, 0);
    auto for_each_known = [&](auto visit) {
        rows.for_each(workers.at_most(1), [&](size_t row) {
            for (int64_t entry = rows.begin[row], end = rows.end[row]; entry < end; ++entry) {
                rows.expect(cursor.data(), entry, end);
                if (rows.index[entry] >= 0) visit(rows.index[entry], row, entry);
            }
        });
    };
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
        cursor[f] = int32_t(filled) | -int32_t(size == 0);  // or else `unknown`
        kept += size > 0;
        filled += size;
    }
    used.resize(kept);
    start_[kept] = filled;
    postings_.resize(filled + 1);
    for_each_known([&](int32_t feature, size_t row, int64_t entry) {
        const int32_t at = cursor[feature];
        cursor[feature] = at + (at != unknown);
        postings_[std::min<size_t>(uint32_t(at), filled)] = {int32_t(row), rows.count[entry]};
    });
}

namespace {

// The numbers of `width` tables lie side by side, and are added with vector instructions.
template <size_t width>
struct Lanes {
    double of[width];
};

template <size_t width>
void add_cells(Lanes<width>* __restrict sums, const Lanes<width>* __restrict cells,
               const int32_t* label, size_t count, double value) {
    for (size_t k = 0; k < count; ++k) {
        double* __restrict const sum = sums[label[k]].of;
#pragma GCC unroll 1
        for (size_t t = 0; t < width; ++t) sum[t] += value * cells[k].of[t];
    }
}

}  // namespace

template <size_t width>
void Postings::score(const double* by_count, const double* scale, const Layout& layout,
                     const Weights* tables, size_t count, double* out,
                     const Workers& workers) const {
    using Sums = Lanes<width>;
    const size_t classes = layout.classes, cells = layout.start[used.size()];
    auto gather = [&](size_t first, size_t last, Sums* to) {
        for (size_t cell = first; cell < last; ++cell, ++to)
            for (size_t t = 0; t < width; ++t)
                to->of[t] = tables[std::min(t, count - 1)].per_cell[cell];
    };
    auto finish = [&](size_t row, const Sums* sums, double length) {
        const double by = scale ? scale[row] : 1;
        for (size_t t = 0; t < count; ++t)
            for (size_t c = 0; c < classes; ++c)
                out[(t * rows_ + row) * classes + c] =
                    by * (sums[c].of[t] + length * tables[t].per_class[c]);
    };
    auto value_of = [&](size_t f, int32_t times) {
        return by_count[times] * (layout.factor ? layout.factor[f] : 1);
    };
    auto for_each = [&](const Array<size_t>& start, size_t size, auto visit) {
        const auto edges =
            block_edges(size, 1 << 18, [&](size_t i) { return start[i + 1] - start[i]; });
        workers.at_most(1).run(edges.size() - 1, [&](size_t block, size_t) {
            vectorised([&] {
                for (size_t i = edges[block]; i < edges[block + 1]; ++i) visit(i);
            });
        });
    };
    std::vector<Sums> of_classes(classes);

    // One of the two is read at random, the weights or the rows' sums: let it be the smaller.
    if (cells < rows_ * classes) {
        list_by_row();
        Array<Sums> weights(cells);
        gather(0, cells, weights.data());
        return for_each(row_start_, rows_, [&](size_t row) {
            std::fill(of_classes.begin(), of_classes.end(), Sums{});
            double length = 0;
            for (size_t p = row_start_[row]; p < row_start_[row + 1]; ++p) {
                const auto [f, times] = by_row_[p];
                const size_t first = layout.start[f];
                length += value_of(f, times);
                add_cells(of_classes.data(), &weights[first], layout.label + first,
                          layout.start[f + 1] - first, value_of(f, times));
            }
            finish(row, of_classes.data(), length);
        });
    }
    Array<Sums> sums(rows_ * classes, Sums{});
    std::vector<double> length(rows_);
    for_each(start_, used.size(), [&](size_t f) {
        const size_t first = layout.start[f], last = layout.start[f + 1];
        auto add_to_rows = [&](auto add) {
            for (size_t p = start_[f]; p < start_[f + 1]; ++p) {
                const auto [row, times] = postings_[p];
                length[row] += value_of(f, times);
                add(&sums[row * classes], value_of(f, times));
            }
        };
        // Adding zeros for the classes that lack a common feature is quicker than skipping them.
        if (start_[f + 1] - start_[f] >= 4 && classes * width <= 4 * (last - first) + 8) {
            std::fill(of_classes.begin(), of_classes.end(), Sums{});
            for (size_t cell = first; cell < last; ++cell)
                gather(cell, cell + 1, &of_classes[layout.label[cell]]);
            return add_to_rows([&](Sums* __restrict to, double value) {
                for (size_t c = 0; c < classes; ++c)
                    for (size_t t = 0; t < width; ++t) to[c].of[t] += value * of_classes[c].of[t];
            });
        }
        gather(first, last, of_classes.data());
        add_to_rows([&](Sums* to, double value) {
            add_cells(to, of_classes.data(), layout.label + first, last - first, value);
        });
    });
    for (size_t row = 0; row < rows_; ++row) finish(row, &sums[row * classes], length[row]);
}

void Postings::list_by_row() const {
    if (!row_start_.empty()) return;
    const size_t total = start_[used.size()];
    Array<size_t> next(rows_ + 1, 0);
    for (size_t p = 0; p < total; ++p) ++next[postings_[p].place + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    by_row_.resize(total);
    row_start_ = next;
    for (size_t f = 0; f < used.size(); ++f)
        for (size_t p = start_[f]; p < start_[f + 1]; ++p)
            by_row_[next[postings_[p].place]++] = {int32_t(f), postings_[p].count};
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
