// What a predictor knows of one column's features: an index from a feature's key to its record.
// A record holds all that the feature adds to a row's sums, for every member, side by side.
//
//   index    (key, where its record starts / 2), in rising order of key, with gaps. A key lies at
//            or after its home, and the last place is a gap.
//   record   a 16-bit count, that many slots, that many weights. A count of every slot lists none.
#pragma once

#include <optional>

#include "vocabulary.h"

namespace guileless {

template <class T>
T read_at(const uint8_t* bytes, size_t i = 0) {
    T value;
    std::memcpy(&value, bytes + i * sizeof(T), sizeof(T));
    return value;
}

// Calls visit(a key, a weight) with the types of a table whose weights take this many bytes.
template <class Visit>
auto with_types(size_t weight_bytes, Visit visit) {
    if (weight_bytes == 8) return visit(uint64_t{}, double{});
    if (weight_bytes == 4) return visit(uint64_t{}, float{});
    if (weight_bytes == 1) return visit(uint32_t{}, int8_t{});
    throw std::invalid_argument("its weights have an unknown type");
}

inline double widened(double weight) { return weight; }
inline double widened(float weight) { return weight; }
// Squared, so that small weights get fine steps.
inline double widened(int8_t level) { return level * std::abs(level); }

constexpr uint32_t no_record = ~uint32_t{0};
constexpr size_t max_slots = 0xFFFF;

template <class Key>
struct Index {
    static constexpr size_t stride = sizeof(Key) + 4, nearby = 4;
    const uint8_t* places;
    size_t homes;

    static Key shortened(uint64_t key) { return Key(key >> (64 - 8 * sizeof(Key))); }
    size_t home(uint64_t key) const { return size_t((key >> 32) * homes >> 32); }
    Key key_at(size_t at) const { return read_at<Key>(places + at * stride); }
    uint32_t record_at(size_t at) const {
        return read_at<uint32_t>(places + at * stride + sizeof(Key));
    }

    void expect(uint64_t key) const {
        const uintptr_t first = uintptr_t(places + home(key) * stride);
        prefetch(reinterpret_cast<const void*>(first));
        prefetch(reinterpret_cast<const void*>(first + (nearby + 1) * stride - 1));
    }
    uint32_t find(uint64_t key) const {
        size_t at = home(key);
        // How far a key lies from home is a toss of dice, so the nearby places take no branch.
        if (const size_t first = at; first + nearby <= homes)
            for (size_t i = 0; i < nearby; ++i) at += key_at(first + i) < shortened(key);
        while (key_at(at) < shortened(key)) ++at;
        return record_at(at) | -uint32_t(key_at(at) != shortened(key));
    }
};

struct Record {
    size_t size;
    const uint8_t *slots, *weights;  // no slots: all of them, in order
    bool has_wide_slots;

    size_t slot(size_t i) const {
        return !slots ? i : has_wide_slots ? read_at<uint16_t>(slots, i) : slots[i];
    }
};

struct FeatureTable {
    const uint8_t* index;
    size_t index_bytes, homes;
    const uint8_t* records;
    size_t record_bytes, slots, weight_bytes;

    static size_t slot_bytes(size_t slots) { return slots > 256 ? 2 : 1; }

    const uint8_t* start_of(uint32_t record) const { return records + 2 * size_t{record}; }
    bool is_whole(uint32_t record) const { return read_at<uint16_t>(start_of(record)) == slots; }
    Record record(uint32_t record) const {
        const uint8_t* const at = start_of(record);
        const size_t size = read_at<uint16_t>(at), width = slot_bytes(slots);
        if (size == slots) return {size, nullptr, at + 2, false};
        return {size, at + 2, at + 2 + size * width, width == 2};
    }

    // Throws unless every look-up stays within the table and meets only finite weights.
    void check() const;
};

// Some of each feature's weights: scale x factor[f] x weight[cell], in slot first_slot + label.
struct Block {
    size_t first_slot;
    const int32_t* feature_of;     // the block's own number for each key; null: its position
    int32_t first, last;           // features outside [first, last) add nothing
    const int32_t *start, *label;  // null: feature f has the one cell f, with label 0
    const void* weight;
    bool has_wide_weights;
    const double* factor;  // null: 1
    double scale;
};

struct PackedTable {
    Array<uint8_t> index, records;
    size_t homes;
};

// With `compact`, equal records are stored once, and the index has few gaps.
PackedTable pack(const uint64_t* keys, size_t features, const std::vector<Block>& blocks,
                 size_t slots, size_t weight_bytes, bool compact);

// The features in the order of their keys. Feature f has cells [start[f], start[f + 1]).
struct UnpackedTable {
    Array<uint64_t> key;
    Array<int32_t> start, slot;
    Array<float> weight;
};

UnpackedTable unpack(const FeatureTable& table);

// Of the words, then the bigrams, and so on.
Array<uint64_t> feature_keys(const Vocabulary& vocabulary, const Secret& secret);

}  // namespace guileless
