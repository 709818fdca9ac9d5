#include "cells.h"

#include <numeric>

#include "vocabulary.h"

namespace guileless {
namespace {

// Each worker needs a scratch array as long as the vocabulary.
constexpr size_t most_workers = 8;

struct Count {
    int32_t feature;
    uint32_t documents;
    uint64_t occurrences;
};

struct OneClass {
    std::vector<size_t> rows;
    size_t entries = 0;
    Array<Count> counts;  // in the order met
    Array<int32_t> cell;  // of each count
};

// `scratch` is all `unknown`, before and after. Entries are given their place in `counts`.
void count_class(const Entries& rows, OneClass& own, Array<int32_t>& scratch, int32_t* of_entry) {
    own.counts.resize(std::min(own.entries, scratch.size()) + 1);
    Count* const counts = own.counts.data();
    int32_t* const place = scratch.data();
    int32_t next = 0;
    for (const size_t row : own.rows) {
        const int64_t end = rows.end[row];
        for (int64_t entry = rows.begin[row]; entry < end; ++entry) {
            rows.expect(place, entry, end);
            // A fresh count is always made ready, so that a new feature needs no branch.
            const int32_t feature = rows.index[entry], is_new = place[feature] == unknown;
            counts[next] = {feature, 0, 0};
            const int32_t at = place[feature] &= next | (is_new - 1);
            next += is_new;
            counts[at].documents += 1;
            counts[at].occurrences += rows.count[entry];
            of_entry[entry] = at;
        }
    }
    own.counts.resize(next);
    for (const Count& count : own.counts) place[count.feature] = unknown;
}

}  // namespace

Cells find_cells(const Entries& rows, const int32_t* labels, size_t features, int32_t* of_entry,
                 const Workers& all_workers) {
    std::vector<OneClass> classes;
    size_t work = 0;
    for (size_t row = 0; row < rows.size; ++row) {
        classes.resize(std::max<size_t>(classes.size(), labels[row] + 1));
        classes[labels[row]].rows.push_back(row);
        classes[labels[row]].entries += rows.end[row] - rows.begin[row];
        work += rows.end[row] - rows.begin[row];
    }
    const Workers workers = all_workers.at_most(work < (1 << 17) ? 1 : most_workers);
    std::vector<OneClass*> largest_first;
    for (OneClass& own : classes) largest_first.push_back(&own);
    std::sort(largest_first.begin(), largest_first.end(),
              [](auto* a, auto* b) { return a->entries > b->entries; });

    Cells cells;
    std::vector<Array<int32_t>> scratch(workers.threads);
    workers.run(classes.size(), [&](size_t c, size_t worker) {
        scratch[worker].resize(features, unknown);
        count_class(rows, *largest_first[c], scratch[worker], of_entry);
    });

    size_t total = 0;
    for (const OneClass& own : classes) total += own.counts.size();
    checked_id(total);
    // Taking the classes in order ranks each count among its feature's cells.
    cells.start.resize(features + 1, 0);
    int32_t* const sizes = cells.start.data() + 1;
    for (OneClass& own : classes) {
        own.cell.resize(own.counts.size());
        for (size_t i = 0; i < own.counts.size(); ++i) own.cell[i] = sizes[own.counts[i].feature]++;
    }
    std::partial_sum(sizes, sizes + features, sizes);

    cells.label.resize(total);
    cells.documents.resize(total);
    cells.occurrences.resize(total);
    workers.run(classes.size(), [&](size_t c, size_t) {
        OneClass& own = *largest_first[c];
        for (size_t i = 0; i < own.counts.size(); ++i)
            own.cell[i] += cells.start[own.counts[i].feature];
        for (size_t i = 0; i < own.counts.size(); ++i) {
            cells.label[own.cell[i]] = int32_t(&own - classes.data());
            cells.documents[own.cell[i]] = own.counts[i].documents;
            cells.occurrences[own.cell[i]] = double(own.counts[i].occurrences);
        }
        for (const size_t row : own.rows)
            for (int64_t entry = rows.begin[row]; entry < rows.end[row]; ++entry)
                of_entry[entry] = own.cell[of_entry[entry]];
    });
    return cells;
}

}  // namespace guileless
