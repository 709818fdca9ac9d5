// Counts words and bigrams by class, straight from the texts. It gives the counts of `encode` and
// `find_cells` in less time, because it never works out which features each text has.
#pragma once

#include "cells.h"
#include "word_ids.h"

namespace guileless {

struct Counted {
    Cells cells;
    Array<uint64_t> fingerprint;
};

// Fills an empty vocabulary of one or two lengths. Bigrams are numbered by their first word.
Counted count_texts(const std::vector<Text>& texts, const int32_t* labels, Tokenizer& tokenizer,
                    TokenFilter filter, const Vocabulary& vocabulary, const Workers& workers);

}  // namespace guileless
