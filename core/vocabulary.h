// Numbers words and n-grams in the order they are added. Keys are compared in full, so distinct
// words never share an id.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string_view>

#include "keys.h"
#include "memory.h"

namespace guileless {

constexpr int32_t unknown = -1;

inline int32_t checked_id(size_t id) {
    if (id >= size_t(std::numeric_limits<int32_t>::max()))
        throw std::length_error("more than 2 billion features or counts: use shorter n-grams");
    return int32_t(id);
}

// Row fingerprints are built from this and saved in models: it must never change.
inline uint64_t mix(uint64_t state, uint64_t value) {
    state = (state ^ value) * 0x9E3779B97F4A7C15ull;
    return state ^ (state >> 32);
}

// A word's bytes, which must be followed by `slack` readable ones.
struct Word {
    static constexpr size_t slack = 16;
    static constexpr size_t inline_bytes = 11;
    const char* data;
    uint32_t size;
    uint32_t tail;  // bytes 8 to 10, and the size up to 255
    uint64_t head;  // bytes 0 to 7
    uint64_t key;

    Word() = default;
    Word(const char* data, size_t size, const Secret& secret = process_secret)
        : data(data), size(uint32_t(size)) {
        head = load(data, size);
        tail = uint32_t(second() & 0xFFFFFF) | uint32_t(std::min<size_t>(size, 255)) << 24;
        key = secret.join(head, second());
        for (size_t at = 16; at < size; at += 8) key = secret.join(key, load(data + at, size - at));
        key = secret.join(key, size);
    }

    uint64_t fingerprint() const {
        uint64_t hash = mix(mix(uint64_t{size} << 56, head), second());
        for (size_t at = 16; at < size; at += 8) hash = mix(hash, load(data + at, size - at));
        return hash;
    }

private:
    uint64_t second() const { return load(data + 8, size - std::min<size_t>(size, 8)); }

    // Up to eight bytes, padded with zeros. The mask avoids a branch on the word's length.
    static uint64_t load(const char* bytes, size_t available) {
        static constexpr uint64_t masks[] = {
            0,           0xFF,         0xFFFF,         0xFFFFFF,
            0xFFFFFFFF,  0xFFFFFFFFFF, 0xFFFFFFFFFFFF, 0xFFFFFFFFFFFFFF,
            ~uint64_t{0}};
        uint64_t value;
        std::memcpy(&value, bytes, 8);
        return value & masks[std::min<size_t>(available, 8)];
    }
};

// Open addressing, at most half full. A slot's place comes from the hash's top bits.
template <class Slot>
class Slots {
public:
    Slots() { reset(0); }

    template <class Hash>
    void reserve(size_t room, Hash hash_of) {
        if (2 * room <= slots_.size()) return;
        const Array<Slot> old = std::move(slots_);
        reset(room < (1 << 20) ? 2 * room : room);  // small tables skip a size
        for (const Slot& slot : old)
            if (slot.id != unknown)
                slots_[place(hash_of(slot), [](auto&) { return false; })] = slot;
    }

    // The matching slot, or the empty one where it would go.
    template <class Matches>
    size_t place(uint64_t hash, Matches matches) const {
        size_t at = hash >> shift_;
        // `&` rather than `&&`: new and known keys then take the same, predictable, branch.
        while ((slots_[at].id != unknown) & !matches(slots_[at]))
            at = (at + 1) & (slots_.size() - 1);
        return at;
    }

    void expect(uint64_t hash) const { prefetch(&slots_[hash >> shift_]); }
    Slot& operator[](size_t at) { return slots_[at]; }
    const Slot& operator[](size_t at) const { return slots_[at]; }
    const Array<Slot>& all() const { return slots_; }

private:
    void reset(size_t room) {
        int bits = 4;
        while ((size_t{1} << bits) < 2 * room) ++bits;
        slots_.resize(size_t{1} << bits);
        std::memset(static_cast<void*>(slots_.data()), 0xFF, slots_.size() * sizeof(Slot));
        shift_ = 64 - bits;
    }

    Array<Slot> slots_;
    int shift_;
};

class Words {
public:
    size_t size() const { return ends_.size(); }
    const Array<int64_t>& ends() const { return ends_; }
    std::string_view bytes() const { return {bytes_.data(), bytes_.size() - Word::slack}; }

    std::string_view spelling(size_t id) const {
        const size_t begin = id ? ends_[id - 1] : 0;
        return {bytes_.data() + begin, size_t(ends_[id]) - begin};
    }

    void expect(const Word& word) const { slots_.expect(word.key); }
    int32_t find(const Word& word) const { return slots_[place(word)].id; }

    int32_t add(const Word& word) {
        const size_t at = place(word);
        return slots_[at].id != unknown ? slots_[at].id : append(word, at);
    }

    Array<int32_t> find_all(const Words& others) const {
        Array<int32_t> ids(others.size());
        for (size_t i = 0; i < ids.size(); ++i)
            ids[i] = find(Word(others.spelling(i).data(), others.spelling(i).size()));
        return ids;
    }

    // Adds words given as their bytes end to end.
    Array<int32_t> add_all(std::string_view bytes, const int64_t* ends, size_t n) {
        Array<char> padded(bytes.size() + Word::slack, 0);
        std::copy(bytes.begin(), bytes.end(), padded.begin());
        reserve(n);
        Array<int32_t> ids(n);
        for (size_t i = 0, begin = 0; i < n; begin = ends[i++])
            ids[i] = add(Word(padded.data() + begin, ends[i] - begin));
        return ids;
    }

private:
    struct Slot {
        uint64_t head;
        uint32_t tail;
        int32_t id;
    };

    size_t place(const Word& word) const {
        return slots_.place(word.key, [&](const Slot& slot) {
            if ((slot.head != word.head) | (slot.tail != word.tail)) return false;
            return word.size <= Word::inline_bytes || slot.id == unknown ||
                   spelling(slot.id) == std::string_view(word.data, word.size);
        });
    }

    int32_t append(const Word& word, size_t at) {
        const int32_t id = checked_id(size());
        slots_[at] = {word.head, word.tail, id};
        bytes_.insert(bytes_.end() - Word::slack, word.data, word.data + word.size);
        ends_.push_back(int64_t(bytes().size()));
        reserve(size() + 1);
        return id;
    }

    void reserve(size_t room) {
        slots_.reserve(room, [&](const Slot& slot) {
            const std::string_view word = spelling(slot.id);
            return Word(word.data(), word.size()).key;
        });
    }

    Slots<Slot> slots_;
    Array<char> bytes_ = Array<char>(Word::slack, 0);
    Array<int64_t> ends_;
};

// An n-gram: the id of its first n - 1 words, and the id of its last word.
struct Pair {
    int32_t prefix, word;
    uint64_t bits() const { return uint64_t(uint32_t(word)) << 32 | uint32_t(prefix); }
    uint64_t hash() const { return process_secret.join(bits(), 0) * 0x9E3779B97F4A7C15ull; }
};

class Pairs {
public:
    size_t size() const { return size_; }

    void reserve(size_t room) {
        slots_.reserve(checked_id(room), [](const Slot& slot) { return slot.pair.hash(); });
    }

    void add_all(const Pair* pairs, size_t n, int32_t* ids) {
        reserve(size_ + n);
        for (size_t i = 0; i < n; ++i) {
            if (i + lookahead < n) slots_.expect(pairs[i + lookahead].hash());
            Slot& slot = slots_[place(pairs[i])];
            const int32_t is_new = slot.id == unknown;
            // No branch on a coin toss: `unknown` is all ones, so this picks the id by masking.
            ids[i] = slot.id & (int32_t(size_) | (is_new - 1));
            slot = {pairs[i], ids[i]};
            size_ += is_new;
        }
    }

    void find_all(const Pair* pairs, size_t n, int32_t* ids) const {
        for (size_t i = 0; i < n; ++i) {
            if (i + lookahead < n) slots_.expect(pairs[i + lookahead].hash());
            ids[i] = slots_[place(pairs[i])].id;
        }
    }

    Array<Pair> by_id() const {
        Array<Pair> pairs(size_);
        for (const Slot& slot : slots_.all())
            if (slot.id != unknown) pairs[slot.id] = slot.pair;
        return pairs;
    }

private:
    struct Slot {
        Pair pair;
        int32_t id;
    };

    size_t place(Pair pair) const {
        return slots_.place(pair.hash(),
                            [&](const Slot& s) { return s.pair.bits() == pair.bits(); });
    }

    Slots<Slot> slots_;
    size_t size_ = 0;
};

// Ids count from 0 within each n-gram length. The tables belong to the caller.
struct Vocabulary {
    Words* words;
    std::vector<Pairs*> ngrams;  // of length 2, 3, ...

    size_t lengths() const { return 1 + ngrams.size(); }
    size_t size(size_t level) const { return level ? ngrams[level - 1]->size() : words->size(); }
};

}  // namespace guileless
