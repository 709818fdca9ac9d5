// Turns texts into each one's distinct features and how often they occur.
#pragma once

#include "word_ids.h"

namespace guileless {

// Text d's n-grams of length n are entries [start[d * L + n - 1], start[d * L + n]), in the order
// they first occur, with L the longest length. Features are numbered words first, then bigrams...
struct Encoded {
    Array<int64_t> start;
    Array<int32_t> feature;  // `unknown` where the vocabulary lacks it
    Array<int32_t> count;
    Array<uint64_t> fingerprint;  // of each text's tokens, before the filter
    int32_t max_count = 0;
};

// With `learn`, new features join the vocabulary, numbered by first occurrence.
Encoded encode(const std::vector<Text>& texts, Tokenizer& tokenizer, TokenFilter filter,
               const Vocabulary& vocabulary, bool learn, const Workers& workers);

Array<uint64_t> fingerprints(const std::vector<Text>& texts, Tokenizer& tokenizer,
                             const Workers& workers);

}  // namespace guileless
