// Turns texts into the ids of their words. Each worker numbers the words it meets in a table of its
// own, and those join the shared table in the order of the texts, so ids don't depend on threads.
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

inline std::vector<size_t> text_blocks(const std::vector<Text>& texts) {
    return block_edges(texts.size(), 1 << 17, [&](size_t row) { return texts[row].size; });
}

// The words of a block that its worker had not met before, end to end.
struct NewWords {
    size_t worker = 0;
    std::string bytes;
    std::vector<int64_t> ends;
};

class alignas(128) WordReader {
public:
    // Words outside `known`, which may be null, get own ids that count on from the known ones.
    WordReader(Tokenizer& tokenizer, TokenFilter filter, const Words* known)
        : tokenizer_(tokenizer), filter_(filter), known_(known) {}

    // Appends to `ids`. Returns the fingerprint of the text's tokens, before the filter.
    uint64_t read(const Text& text, Array<int32_t>& ids) {
        tokenizer_.split(text, tokens_);
        const Words& first_asked = known_ ? *known_ : own_;
        uint64_t fingerprint = 0;
        size_t numbered = ids.size();
        ids.resize(numbered + tokens_.size);
        // In runs, so that a word's slot has arrived by the time it is looked up.
        Word run[64];
        for (size_t next = 0; next < tokens_.size;) {
            size_t kept = 0;
            for (const size_t stop = std::min(tokens_.size, next + 64); next < stop; ++next) {
                const Word& word = run[kept] = tokens_.word(next);
                fingerprint = mix(fingerprint, word.fingerprint());
                first_asked.expect(word);
                kept += filter_.keeps(word);
            }
            for (size_t i = 0; i < kept; ++i) ids[numbered++] = id_of(run[i]);
        }
        ids.resize(numbered);
        return fingerprint;
    }

    NewWords take_new_words(size_t worker) {
        NewWords words{worker, {}, {}};
        for (; taken_ < own_.size(); ++taken_) {
            words.bytes += own_.spelling(taken_);
            words.ends.push_back(int64_t(words.bytes.size()));
        }
        return words;
    }

private:
    int32_t id_of(const Word& word) {
        if (!known_) return own_.add(word);
        const int32_t id = known_->find(word);
        return id != unknown ? id : checked_id(known_->size() + own_.add(word));
    }

    Tokenizer& tokenizer_;
    TokenFilter filter_;
    const Words* known_;
    Words own_;
    size_t taken_ = 0;
    Tokens tokens_;
};

class SharedIds {
public:
    SharedIds(Words& words, size_t workers) : words_(words), by_own_id_(workers) {}

    // Blocks must come in order.
    void add(const NewWords& words) {
        const Array<int32_t> ids =
            words_.add_all(words.bytes, words.ends.data(), words.ends.size());
        Array<int32_t>& shared = by_own_id_[words.worker];
        shared.insert(shared.end(), ids.begin(), ids.end());
    }

    const int32_t* by_own_id(size_t worker) const { return by_own_id_[worker].data(); }

private:
    Words& words_;
    std::vector<Array<int32_t>> by_own_id_;
};

}  // namespace guileless
