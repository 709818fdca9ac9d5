// A word's character n-grams. Saved models rely on this cut: it must never change.
#pragma once

#include <string>

#include "sparse.h"
#include "vocabulary.h"

namespace guileless {

class GramCutter {
public:
    static constexpr size_t shortest = 2, longest = 5;

    // Calls visit(Word) for every run of code points in " word ", repeats included.
    template <class Visit>
    void cut(std::string_view word, Visit visit) {
        padded_.assign(1, ' ').append(word).push_back(' ');
        starts_.clear();
        for (size_t at = 0; at < padded_.size(); ++at)
            if ((padded_[at] & 0xC0) != 0x80) starts_.push_back(at);
        starts_.push_back(padded_.size());
        padded_.append(Word::slack, '\0');
        for (size_t size = shortest; size <= longest; ++size)
            for (size_t i = 0; i + size < starts_.size(); ++i)
                visit(Word(&padded_[starts_[i]], starts_[i + size] - starts_[i]));
    }

private:
    std::string padded_;
    std::vector<size_t> starts_;
};

// [word, n-gram], a matrix of ones. New n-grams join `grams`.
inline Sparse cut_words(const Words& words, Words& grams) {
    Sparse out{0, Array<int64_t>(words.size() + 1, 0), {}, {}};
    GramCutter cutter;
    std::vector<Word> pending;  // so that each one's slot has arrived when it is looked up
    for (size_t id = 0; id < words.size(); ++id) {
        pending.clear();
        cutter.cut(words.spelling(id), [&](const Word& gram) {
            grams.expect(gram);
            pending.push_back(gram);
        });
        for (const Word& gram : pending) out.index.push_back(grams.add(gram));
        out.start[id + 1] = int64_t(out.index.size());
    }
    out.columns = grams.size();
    return out;
}

}  // namespace guileless
