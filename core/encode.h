// Turns texts into each one's distinct features and how often they occur.
#pragma once

#include "parallel.h"
#include "tokenizer.h"

namespace guileless {

// The tokens that count. The rest are dropped before n-grams are formed.
struct TokenFilter {
    const Words* stop_words;  // may be null
    bool drop_single_characters;

    bool keeps(const Word& word) const {
        const uint8_t lead = uint8_t(word.data[0]);
        const uint32_t first_size = 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0);
        return !(drop_single_characters & (word.size == first_size)) &
               !(stop_words && stop_words->find(word) != unknown);
    }
};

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
