// Documents listed by feature, for scoring them against many tables at once. Each weight is then
// read once, in order; going document by document, most of the time went to fetching them.
#pragma once

#include "sums.h"

namespace guileless {

constexpr size_t tables_per_pass = 8;

class Postings {
public:
    // Only the features that `keep` allows. Those that occur are renumbered: i stands for used[i].
    Postings(const Entries& rows, const bool* keep, size_t features, const Workers& workers);

    Array<int32_t> used;
    size_t rows() const { return rows_; }

    // out[table][row][class], under each table.
    Array<double> scores(const double* by_count, const double* scale, const Layout& layout,
                         const std::vector<Weights>& tables, const Workers& workers) const;

private:
    template <size_t width>
    void score(const double* by_count, const double* scale, const Layout& layout,
               const Weights* tables, size_t count, double* out, const Workers& workers) const;

    void list_by_row() const;

    struct Posting {
        int32_t place, count;  // of a row among a feature's, or the other way round
    };
    size_t rows_;
    Array<size_t> start_;
    Array<Posting> postings_;
    // Made when first needed, so one thread at a time may score.
    mutable Array<size_t> row_start_;
    mutable Array<Posting> by_row_;
};

}  // namespace guileless
