#include "encode.h"

namespace guileless {
namespace {

// One block's entries for one n-gram length.
struct Level {
    Array<int32_t> feature;
    std::vector<int32_t> count;
    std::vector<Pair> parts;   // until resolved: the entries of each n-gram's prefix and last word
    std::vector<size_t> ends;  // where each text's entries end
};

struct Block {
    std::vector<Level> levels;
    NewWords new_words;
    bool is_read = false;
};

// One worker's part: tokenise, then find each text's distinct words and n-grams. This needs no
// shared table, and it tells unknown features apart too, which length normalisation relies on.
class alignas(128) Reader {
public:
    Reader(Tokenizer& tokenizer, TokenFilter filter, const Words* known)
        : words(tokenizer, filter, known) {}

    WordReader words;

    uint64_t read(const Text& text, std::vector<Level>& levels) {
        word_.clear();
        const uint64_t fingerprint = words.read(text, word_);
        size_t n = word_.size();
        collect(levels[0], n, word_, [&](size_t i) { return Pair{word_[i], 0}; });
        for (size_t level = 1; level < levels.size(); ++level) {
            n -= n > 0;
            const Array<int32_t>& prefix = level == 1 ? word_ : ngram_;
            collect(levels[level], n, ngram_, [&](size_t i) {
                return Pair{prefix[i], word_[i + level]};
            });
        }
        return fingerprint;
    }

private:
    // Appends the distinct keys among n to the level, and notes each position's entry.
    template <class Key>
    void collect(Level& level, size_t n, Array<int32_t>& entry_at, Key key_at) {
        const size_t first = level.parts.size();
        checked_id(first + n);
        entry_at.resize(std::max(entry_at.size(), n));
        // A roomier table probes less, while it fits in the cache.
        // Keys count from 1, as an empty slot holds 0.
        int bits = 4;
        while ((size_t{1} << bits) < (n < 4096 ? 8 : 2) * n) ++bits;
        slots_.resize(std::max(slots_.size(), size_t{1} << bits));
        keys_.resize(std::max(keys_.size(), n + 2));
        counts_.resize(keys_.size());
        uint32_t* const slots = slots_.data();
        Pair* const keys = keys_.data();
        int32_t* const counts = counts_.data();
        std::memset(slots, 0, sizeof(uint32_t) << bits);
        std::memset(counts, 0, sizeof(int32_t) * (n + 1));
        uint32_t next = 1;
        for (size_t i = 0; i < n; ++i) {
            const Pair key = keys[next] = key_at(i);
            size_t at = key.hash() >> (64 - bits);
            // `&` and no `if`: new and repeated keys take the same, predictable, path.
            while ((slots[at] != 0) & (keys[slots[at]].bits() != key.bits()))
                at = (at + 1) & ((size_t{1} << bits) - 1);
            const uint32_t is_new = slots[at] == 0, entry = slots[at] |= next & -is_new;
            next += is_new;
            ++counts[entry];
            entry_at[i] = int32_t(first + entry - 1);
        }
        level.parts.insert(level.parts.end(), keys + 1, keys + next);
        level.count.insert(level.count.end(), counts + 1, counts + next);
        level.ends.push_back(level.parts.size());
    }

    Array<int32_t> word_, ngram_;
    std::vector<uint32_t> slots_;
    std::vector<Pair> keys_;
    std::vector<int32_t> counts_;
};

// Gives a block's entries their ids in the vocabulary, shortest n-grams first.
template <class WordId>
void resolve(Block& block, const Vocabulary& vocabulary, bool learn, WordId word_id) {
    for (size_t length = 1; length <= block.levels.size(); ++length) {
        Level& level = block.levels[length - 1];
        const size_t n = level.parts.size();
        level.feature.resize(n);
        if (length == 1) {
            for (size_t i = 0; i < n; ++i) level.feature[i] = word_id(level.parts[i].prefix);
        } else {
            const auto &words = block.levels[0].feature,
                       &prefixes = block.levels[length - 2].feature;
            for (Pair& pair : level.parts) pair = {prefixes[pair.prefix], words[pair.word]};
            Pairs& ngrams = *vocabulary.ngrams[length - 2];
            if (learn)
                ngrams.add_all(level.parts.data(), n, level.feature.data());
            else
                ngrams.find_all(level.parts.data(), n, level.feature.data());
        }
        std::vector<Pair>().swap(level.parts);
    }
}

// Adds blocks to the vocabulary one at a time and in order, so ids don't depend on threads.
// Whichever worker finds the next block ready does it, while the others keep reading.
class Learner {
public:
    Learner(std::vector<Block>& blocks, const Vocabulary& vocabulary, size_t workers)
        : blocks_(blocks), vocabulary_(vocabulary), shared_(*vocabulary.words, workers) {}

    void offer(Block& block) {
        std::unique_lock<std::mutex> guard(lock_);
        block.is_read = true;
        if (busy_) return;
        busy_ = true;
        for (; next_ < blocks_.size() && blocks_[next_].is_read; ++next_) {
            guard.unlock();
            learn(blocks_[next_]);
            guard.lock();
        }
        busy_ = false;
    }

private:
    void learn(Block& block) {
        shared_.add(block.new_words);
        const int32_t* const shared_id = shared_.by_own_id(block.new_words.worker);
        resolve(block, vocabulary_, true, [&](int32_t own_id) { return shared_id[own_id]; });
    }

    std::vector<Block>& blocks_;
    const Vocabulary& vocabulary_;
    SharedIds shared_;
    std::mutex lock_;
    size_t next_ = 0;
    bool busy_ = false;
};

void join_blocks(std::vector<Block>& blocks, const std::vector<size_t>& edges,
                 const Vocabulary& vocabulary, const Workers& workers, Encoded& out) {
    const size_t lengths = vocabulary.lengths();
    std::vector<int32_t> first_id{0};
    for (size_t level = 0; level < lengths; ++level)
        first_id.push_back(checked_id(first_id.back() + vocabulary.size(level)));
    std::vector<size_t> first_entry{0};
    for (const Block& block : blocks) {
        first_entry.push_back(first_entry.back());
        for (const Level& level : block.levels) first_entry.back() += level.feature.size();
    }
    out.start.resize(edges.back() * lengths + 1);
    out.start.back() = int64_t(first_entry.back());
    out.feature.resize(first_entry.back());
    out.count.resize(first_entry.back());

    std::vector<int32_t> max_count(blocks.size() + 1, 0);
    workers.run(blocks.size(), [&](size_t b, size_t) {
        const std::vector<Level> levels = std::move(blocks[b].levels);
        size_t at = first_entry[b];
        int32_t largest = 0;
        for (size_t row = edges[b], text = 0; row < edges[b + 1]; ++row, ++text) {
            for (size_t l = 0; l < lengths; ++l) {
                const Level& level = levels[l];
                const int32_t offset = first_id[l];
                out.start[row * lengths + l] = int64_t(at);
                const size_t end = level.ends[text];
                for (size_t i = text ? level.ends[text - 1] : 0; i < end; ++i, ++at) {
                    out.feature[at] =
                        level.feature[i] == unknown ? unknown : level.feature[i] + offset;
                    out.count[at] = level.count[i];
                    largest = std::max(largest, level.count[i]);
                }
            }
        }
        max_count[b] = largest;
    });
    out.max_count = *std::max_element(max_count.begin(), max_count.end());
}

}  // namespace

Encoded encode(const std::vector<Text>& texts, Tokenizer& tokenizer, TokenFilter filter,
               const Vocabulary& vocabulary, bool learn, const Workers& workers) {
    const std::vector<size_t> edges = text_blocks(texts);
    std::vector<Block> blocks(edges.size() - 1);
    std::vector<Reader> readers;
    for (size_t worker = 0; worker < workers.needed_for(blocks.size()); ++worker)
        readers.emplace_back(tokenizer, filter, learn ? nullptr : vocabulary.words);
    Learner learner(blocks, vocabulary, readers.size());
    Encoded out;
    out.fingerprint.resize(texts.size());

    workers.run(blocks.size(), [&](size_t b, size_t worker) {
        Block& block = blocks[b];
        Reader& reader = readers[worker];
        block.levels.resize(vocabulary.lengths());
        for (size_t row = edges[b]; row < edges[b + 1]; ++row)
            out.fingerprint[row] = reader.read(texts[row], block.levels);
        if (!learn) {
            const int32_t known = int32_t(vocabulary.words->size());
            return resolve(block, vocabulary, false,
                           [&](int32_t id) { return id < known ? id : unknown; });
        }
        block.new_words = reader.words.take_new_words(worker);
        learner.offer(block);
    });
    join_blocks(blocks, edges, vocabulary, workers, out);
    return out;
}

Array<uint64_t> fingerprints(const std::vector<Text>& texts, Tokenizer& tokenizer,
                             const Workers& workers) {
    const std::vector<size_t> edges = text_blocks(texts);
    Array<uint64_t> out(texts.size());
    workers.run(edges.size() - 1, [&](size_t block, size_t) {
        Tokens tokens;
        for (size_t row = edges[block]; row < edges[block + 1]; ++row) {
            tokenizer.split(texts[row], tokens);
            uint64_t fingerprint = 0;
            for (size_t i = 0; i < tokens.size; ++i)
                fingerprint = mix(fingerprint, tokens.word(i).fingerprint());
            out[row] = fingerprint;
        }
    });
    return out;
}

}  // namespace guileless
