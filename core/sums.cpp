#include "sums.h"

#include <numeric>

#include "vocabulary.h"

namespace guileless {
namespace {

template <class Visit>
void for_each_row(const Rows& rows, const Workers& workers, Visit visit) {
    const auto edges =
        block_edges(rows.size, 1 << 16, [&](size_t row) { return rows.end[row] - rows.begin[row]; });
    workers.run(edges.size() - 1, [&](size_t block, size_t) {
        for (size_t row = edges[block]; row < edges[block + 1]; ++row) visit(row);
    });
}

template <size_t width>
void add_class_sums(const Rows& rows, const double* by_count, const int32_t* cell_start,
                    const int32_t* cell_label, size_t cells, size_t classes,
                    const double* const* weights, size_t tables, double* out, const Workers& workers) {
    // Side by side, a cell's weights share a cache line and are added with vector instructions.
    Array<double> interleaved(width > 1 ? cells * width : 0);
    if (width > 1)
        for (size_t cell = 0; cell < cells; ++cell)
            for (size_t t = 0; t < width; ++t)
                interleaved[cell * width + t] = t < tables ? weights[t][cell] : 0;
    const double* weight = width > 1 ? interleaved.data() : weights[0];

    for_each_row(rows, workers, [&](size_t row) {
        struct Found {
            int32_t begin, end;
            double value;
        } run[64];
        thread_local std::vector<double> row_sums;
        row_sums.assign(classes * width, 0);
        double* sums = row_sums.data();
        // In runs, so that a feature's cells have arrived by the time they are added.
        for (int64_t entry = rows.begin[row]; entry < rows.end[row];) {
            size_t found = 0;
            for (const int64_t stop = std::min(rows.end[row], entry + 64); entry < stop; ++entry) {
                const int32_t feature = rows.index[entry];
                const int32_t begin = cell_start[std::max(feature, 0)];
                run[found] = {begin, cell_start[feature + 1], by_count[rows.count[entry]]};
                found += feature >= 0;
                prefetch(cell_label + begin);
                prefetch(weight + size_t(begin) * width);
            }
            for (size_t i = 0; i < found; ++i) {
                const auto [begin, end, value] = run[i];
                if (size_t(end - begin) == classes) {  // a common word: no labels to look up
                    const double* from = weight + size_t(begin) * width;
                    for (size_t k = 0; k < classes * width; ++k) sums[k] += value * from[k];
                    continue;
                }
                for (size_t cell = begin; cell < size_t(end); ++cell) {
                    double* __restrict to = sums + cell_label[cell] * width;
                    const double* __restrict from = weight + cell * width;
                    for (size_t t = 0; t < width; ++t) to[t] += value * from[t];
                }
            }
        }
        for (size_t t = 0; t < tables; ++t)
            for (size_t c = 0; c < classes; ++c)
                out[(t * rows.size + row) * classes + c] = sums[c * width + t];
    });
}

}  // namespace

Cells find_cells(const Rows& rows, const int32_t* labels, size_t entries, size_t features,
                 const Workers& workers) {
    // Taking the rows class by class, a feature needs a new cell whenever its class changes.
    std::vector<size_t> by_class(rows.size);
    std::iota(by_class.begin(), by_class.end(), 0);
    std::stable_sort(by_class.begin(), by_class.end(),
                     [&](size_t a, size_t b) { return labels[a] < labels[b]; });
    struct Cursor {
        int32_t label, cell;
    };
    Array<Cursor> cursors(features, Cursor{-1, 0});
    auto advance_all = [&](auto visit) {
        for_each_row(rows, workers.alone(), [&](size_t position) {
            const size_t row = by_class[position];
            const int32_t label = labels[row];
            for (int64_t entry = rows.begin[row], end = rows.end[row]; entry < end; ++entry) {
                Cursor& cursor = cursors[rows.index[entry]];
                cursor = {label, cursor.cell + (cursor.label != label)};
                visit(entry, cursor);
            }
        });
    };
    advance_all([](int64_t, Cursor) {});

    Cells cells;
    cells.start.resize(features + 1);
    cells.start[0] = 0;
    for (size_t f = 0; f < features; ++f) {
        cells.start[f + 1] = checked_id(size_t(cells.start[f]) + cursors[f].cell);
        cursors[f] = {-1, cells.start[f] - 1};
    }
    cells.label.resize(cells.start.back());
    cells.documents.resize(cells.start.back(), 0);
    cells.of_entry.resize(entries);
    advance_all([&](int64_t entry, Cursor cursor) {
        cells.of_entry[entry] = cursor.cell;
        cells.label[cursor.cell] = cursor.label;
        ++cells.documents[cursor.cell];
    });
    return cells;
}

Array<double> tally(const Rows& rows, const double* by_count, const double* scale, size_t size,
                    const Workers& workers) {
    Array<double> out(size, 0.0);
    for_each_row(rows, workers.alone(), [&](size_t row) {
        const double row_scale = scale ? scale[row] : 1;
        for (int64_t entry = rows.begin[row]; entry < rows.end[row]; ++entry)
            out[rows.index[entry]] += row_scale * by_count[rows.count[entry]];
    });
    return out;
}

Array<double> feature_sums(const Rows& rows, const double* by_count, const double* weight,
                           const Workers& workers) {
    Array<double> out(rows.size);
    const double nothing = 0;
    for_each_row(rows, workers, [&](size_t row) {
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

Array<double> class_sums(const Rows& rows, const double* by_count, const int32_t* cell_start,
                         const int32_t* cell_label, size_t cells, size_t classes,
                         const std::vector<const double*>& weights, const Workers& workers) {
    Array<double> out(weights.size() * rows.size * classes);
    for (size_t first = 0; first < weights.size(); first += tables_per_pass) {
        const size_t tables = std::min(tables_per_pass, weights.size() - first);
        const auto add = tables == 1   ? add_class_sums<1>
                         : tables == 2 ? add_class_sums<2>
                         : tables <= 4 ? add_class_sums<4>
                                       : add_class_sums<tables_per_pass>;
        add(rows, by_count, cell_start, cell_label, cells, classes, &weights[first], tables,
            out.data() + first * rows.size * classes, workers);
    }
    return out;
}

Compacted compact(const Rows& rows, const bool* keep, size_t features, const Workers& workers) {
    Compacted out;
    size_t entries = 0;
    for (size_t row = 0; row < rows.size; ++row) entries += rows.end[row] - rows.begin[row];
    out.feature.resize(entries);
    out.count.resize(entries);
    out.start.resize(rows.size + 1, 0);
    Array<int32_t> new_id(features, 0);
    size_t kept = 0;
    for_each_row(rows, workers.alone(), [&](size_t row) {
        for (int64_t entry = rows.begin[row]; entry < rows.end[row]; ++entry) {
            const int32_t feature = rows.index[entry];
            if (feature < 0) continue;
            out.feature[kept] = feature;
            out.count[kept] = rows.count[entry];
            kept += new_id[feature] = keep[feature];
        }
        out.start[row + 1] = int64_t(kept);
    });
    out.feature.resize(kept);
    out.count.resize(kept);
    for (size_t f = 0; f < features; ++f) {
        if (!new_id[f]) continue;
        new_id[f] = int32_t(out.used.size());
        out.used.push_back(int32_t(f));
    }
    for (int32_t& feature : out.feature) feature = new_id[feature];
    return out;
}

}  // namespace guileless
