// Texts to logits and probabilities, by the formula in members/terms.py.
#pragma once

#include "encode.h"
#include "feature_table.h"

namespace guileless {

// What a feature's count is worth. As `Value` in predict/tables.py.
enum class Value : uint8_t { binary, count, log, count_squared, log_squared };

// The terms that share a value and a scale. Class c's logit gains
// scale x (sums[cells + c] + the sum over the spreads of sums[slot] x per_class[c]).
struct Channel {
    struct Spread {
        size_t slot;
        std::vector<double> per_class;
    };
    // length ** 2 = sums[slot] + each x the squared values of all n-grams of these lengths.
    struct Length {
        std::optional<size_t> slot;
        double each;
        Value value;
        size_t shortest, longest;
    };
    size_t cells;
    std::vector<Spread> spreads;
    std::optional<Length> length;
    double power;
};

// A word that has nothing in slot 0 also adds its character n-grams' records, and `each` for every
// n-gram to this slot.
struct Spelling {
    size_t slot;
    double each;
};

// How one column is read and what its features add.
struct ColumnTable {
    Tokenizer* tokenizer;
    TokenFilter filter;
    size_t shortest, longest;  // n-gram lengths
    FeatureTable features;
    std::vector<Value> values;  // for each slot
    std::vector<double> steps;  // for each slot: what a weight of 1 stands for
    std::vector<Channel> channels;
    std::optional<Spelling> spelling;
};

// known_words is this slot's sum, and `words` counts this table's n-grams of this length.
struct Known {
    size_t table, slot, length;
};

// Each may be null. `logits` and `probabilities` are [row, class].
struct Answers {
    int64_t* choice;
    double *confidence, *known_words, *words, *logits, *probabilities;
};

// A row's distinct features, by length and then by first occurrence.
struct Parts {
    Array<int32_t> token, length, count;  // `token` is where it first starts
    Array<uint8_t> is_known;
    Array<double> sums;    // [feature, the slots asked for]
    Array<double> scales;  // for each channel
};

struct Feature {
    uint64_t key;
    uint32_t count, token;
};

class Kernel {
public:
    static constexpr size_t longest_ngram = 8;
    using Columns = std::vector<const std::vector<Text>*>;  // one for each table

    // Throws unless every slot and size is in range.
    Kernel(Secret secret, std::vector<ColumnTable> tables, Known known, std::vector<double> bias,
           std::vector<double> log_factors, int vector_bits);

    size_t classes() const { return bias_.size(); }

    // `addend` is [row, class], or null.
    void answer(const Columns& columns, const double* addend, const Answers& out,
                const Workers& workers) const;
    // Every table reads this one text.
    void answer(const Text& text, const Answers& out) const;
    Parts parts(const Columns& columns, size_t table, const std::vector<size_t>& slots) const;

private:
    struct Sums;
    struct Scratch;

    size_t rows_of(const Columns& columns) const;
    void read(size_t table, const Text& text, Scratch& scratch) const;
    void add(size_t table, size_t first, size_t last, Scratch& scratch, double* sums) const;
    void spell(size_t table, size_t first, size_t last, Scratch& scratch, double* sums) const;
    void add_features(size_t table, const Feature* features, size_t n, Scratch& scratch, uint32_t* records, double* sums) const;
    double scale(const Channel& channel, const Sums& sums, const Scratch& scratch) const;
    void finish(size_t row, const double* addend, Scratch& scratch, const Answers& out) const;

    Secret secret_;
    std::vector<ColumnTable> tables_;
    Known known_;
    std::vector<double> bias_, log_factors_;
    std::vector<std::vector<double>> worth_;  // for each table, [count - 1, slot], small counts
    int vector_bits_;
};

}  // namespace guileless
