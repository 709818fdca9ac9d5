#include "feature_table.h"

#include <cmath>

namespace guileless {
namespace {

void require(bool condition, const char* fault) {
    if (!condition) throw std::invalid_argument(fault);
}

template <class T>
void write_at(uint8_t* bytes, size_t i, T value) {
    std::memcpy(bytes + i * sizeof(T), &value, sizeof(T));
}

template <class Weight>
Weight narrowed(double weight) {
    if constexpr (std::is_same_v<Weight, int8_t>)
        return int8_t(std::copysign(std::min(std::round(std::sqrt(std::abs(weight))), 127.0), weight));
    return Weight(weight);
}

// Adds up one feature's blocks at a time, and writes the result as a record.
template <class Weight>
class RecordWriter {
public:
    Array<uint8_t> bytes;

    RecordWriter(size_t slots, size_t features, size_t cells, bool compact)
        : sums_(slots, 0.0), is_used_(slots, 0), used_(slots + 1), weights_(slots) {
        // Address space alone, until it is written to.
        bytes.reserve(4 * features + 2 * cells * (sizeof(Weight) + 1) + slots * sizeof(Weight));
        if (compact) earlier_.resize(2 * features + 1, {0, no_record});
    }

    void add(size_t slot, double weight) {
        sums_[slot] += weight;
        used_[size_] = uint16_t(slot);
        size_ += !is_used_[slot];
        is_used_[slot] = 1;
    }

    uint32_t finish() {
        size_t size = 0;
        for (size_t i = 0; i < size_; ++i) {
            const uint16_t slot = used_[size] = used_[i];
            size += (weights_[size] = narrowed<Weight>(sums_[slot])) != 0;
            sums_[slot] = is_used_[slot] = 0;
        }
        size_ = 0;
        if (size == 0) return no_record;
        const size_t start = bytes.size();
        if (start / 2 >= no_record) throw std::length_error("the model has too many weights");
        write(size);
        return earlier_.empty() ? uint32_t(start / 2) : first_copy(start);
    }

private:
    void write(size_t size) {
        const size_t slots = sums_.size(), width = FeatureTable::slot_bytes(slots);
        // A whole row is added with vector instructions, which is worth some room, and more for the
        // few long records that most texts meet.
        const size_t worth = sizeof(Weight) == 1 ? 1 + width : size < 64 ? 2 : 5;
        const bool is_whole = worth * size >= slots;
        const size_t body = is_whole ? slots * sizeof(Weight) : size * (width + sizeof(Weight));
        const size_t start = bytes.size();
        bytes.resize(start + 2 + body + body % 2);
        bytes.back() = 0;
        write_at(&bytes[start], 0, uint16_t(is_whole ? slots : size));
        uint8_t* const at = &bytes[start + 2];
        if (is_whole) {
            std::memset(at, 0, body);
            for (size_t i = 0; i < size; ++i) write_at(at, used_[i], weights_[i]);
            return;
        }
        for (size_t i = 0; i < size; ++i) {
            width == 2 ? write_at(at, i, used_[i]) : write_at(at, i, uint8_t(used_[i]));
            write_at(at + size * width, i, weights_[i]);
        }
    }

    // The features that only one text has are most of all, and they weigh the same.
    uint32_t first_copy(size_t start) {
        const size_t size = bytes.size() - start;
        uint64_t hash = 0, rest = 0;
        for (size_t i = 0; i < size / 8; ++i)
            hash = process_secret.join(hash, read_at<uint64_t>(&bytes[start], i));
        std::memcpy(&rest, bytes.data() + bytes.size() - size % 8, size % 8);
        hash = process_secret.key(hash, rest);
        size_t at = size_t((hash >> 32) * earlier_.size() >> 32);
        for (; earlier_[at].record != no_record; at = (at + 1) % earlier_.size()) {
            const uint8_t* const other = &bytes[2 * size_t{earlier_[at].record}];
            if (earlier_[at].hash == uint32_t(hash) && !std::memcmp(other, &bytes[start], size)) {
                bytes.resize(start);
                return earlier_[at].record;
            }
        }
        earlier_[at] = {uint32_t(hash), uint32_t(start / 2)};
        return earlier_[at].record;
    }

    struct Earlier {
        uint32_t hash, record;
    };
    std::vector<double> sums_;
    std::vector<uint16_t> is_used_, used_;
    std::vector<Weight> weights_;
    size_t size_ = 0;
    Array<Earlier> earlier_;
};

template <class Source, class Writer>
void add_cells(const Block& block, int32_t feature, Writer& writer) {
    const auto* const weight = static_cast<const Source*>(block.weight);
    const double scale = block.factor ? block.scale * block.factor[feature] : block.scale;
    if (!block.start) return writer.add(block.first_slot, scale * weight[feature]);
    for (int32_t cell = block.start[feature]; cell < block.start[feature + 1]; ++cell)
        writer.add(block.first_slot + block.label[cell], scale * weight[cell]);
}

// The order of the keys alone decides the layout, so it tells nothing of the training texts.
template <class Key>
Array<uint8_t> index_of(const uint64_t* keys, const Array<uint32_t>& records, size_t homes) {
    constexpr size_t stride = Index<Key>::stride;
    Array<uint8_t> places;
    places.reserve((homes + 1024) * stride);
    places.resize((homes + 1) * stride, 0xFF);
    for (size_t i = 0; i < records.size(); ++i) {
        const Index<Key> index{places.data(), homes};
        if (i + lookahead < records.size()) index.expect(keys[i + lookahead]);
        Key key = index.shortened(keys[i]);
        size_t at = index.home(keys[i]);
        for (uint32_t record = records[i]; record != no_record; ++at) {
            const Key other_key = index.key_at(at);
            const uint32_t other_record = index.record_at(at);
            if (other_key < key) continue;
            write_at(&places[at * stride], 0, key);
            write_at(&places[at * stride + sizeof(Key)], 0, record);
            key = other_key;
            record = other_record;
        }
        if (at * stride == places.size()) places.resize(places.size() + stride, 0xFF);
    }
    return places;
}

template <class Weight>
bool is_sound(const Record& record, size_t slots) {
    unsigned faults = 0;
    if (record.has_wide_slots)
        for (size_t i = 0; i < record.size; ++i)
            faults |= read_at<uint16_t>(record.slots, i) >= uint16_t(slots);
    else if (record.slots)
        for (size_t i = 0; i < record.size; ++i) faults |= record.slots[i] >= unsigned(slots);
    if constexpr (std::is_floating_point_v<Weight>)
        for (size_t i = 0; i < record.size; ++i)
            faults |= !(std::abs(read_at<Weight>(record.weights, i)) <= Weight(1e30));
    return !faults;
}

}  // namespace

void FeatureTable::check() const {
    require(0 < slots && slots <= max_slots, "a table has an impossible number of slots");
    require(record_bytes % 2 == 0 && record_bytes / 2 < no_record, "its records are cut short");
    with_types(weight_bytes, [&](auto key, auto weight) {
        std::vector<bool> is_start(record_bytes / 2);
        for (uint32_t at = 0; at < is_start.size();) {
            const size_t size = read_at<uint16_t>(start_of(at));
            const size_t body = size * (weight_bytes + (size == slots ? 0 : slot_bytes(slots)));
            const size_t next = at + 1 + (body + 1) / 2;
            require(0 < size && size <= slots && next <= is_start.size(), "a record has an impossible size");
            require(is_sound<decltype(weight)>(record(at), slots), "a record is out of range");
            is_start[at] = true;
            at = uint32_t(next);
        }
        const Index<decltype(key)> view{index, homes};
        const size_t places = index_bytes / view.stride;
        const bool has_end = homes < places && view.key_at(places - 1) == decltype(key)(-1);
        require(has_end && homes <= no_record, "an index has no end");
        // A gap has no record, and gets the answer for the extra place.
        const uint32_t extra = uint32_t(is_start.size());
        is_start.push_back(false);
        bool is_whole = true;
        for (size_t at = 0; at < places; ++at) {
            const uint32_t record = view.record_at(at);
            is_whole &= (record == no_record) | is_start[std::min(record, extra)];
        }
        require(is_whole, "an index names a record that isn't there");
    });
}

PackedTable pack(const uint64_t* keys, size_t features, const std::vector<Block>& blocks,
                 size_t slots, size_t weight_bytes, bool compact) {
    if (slots > max_slots) throw std::length_error("the model has too many members and classes");
    size_t cells = 0;
    for (const Block& b : blocks)
        cells += b.start ? b.start[b.last] - b.start[b.first] : b.last - b.first;
    return with_types(weight_bytes, [&](auto key, auto weight) {
        RecordWriter<decltype(weight)> writer(slots, features, cells, compact);
        Array<uint32_t> records(features);
        size_t kept = 0;
        for (size_t i = 0; i < features; ++i) {
            for (const Block& block : blocks) {
                const int32_t feature = block.feature_of ? block.feature_of[i] : int32_t(i);
                if (feature < block.first || feature >= block.last) continue;
                block.has_wide_weights ? add_cells<double>(block, feature, writer)
                                       : add_cells<float>(block, feature, writer);
            }
            kept += (records[i] = writer.finish()) != no_record;
        }
        const size_t homes = kept + (weight_bytes == 1 ? kept / 8 : compact ? kept / 2 : kept);
        return PackedTable{index_of<decltype(key)>(keys, records, homes), std::move(writer.bytes),
                           homes};
    });
}

UnpackedTable unpack(const FeatureTable& table) {
    UnpackedTable out;
    out.start.push_back(0);
    with_types(table.weight_bytes, [&](auto key, auto weight) {
        const Index<decltype(key)> index{table.index, table.homes};
        for (size_t at = 0; at < table.index_bytes / index.stride; ++at) {
            if (index.record_at(at) == no_record) continue;
            const Record record = table.record(index.record_at(at));
            for (size_t i = 0; i < record.size; ++i) {
                const auto value = float(widened(read_at<decltype(weight)>(record.weights, i)));
                if (value == 0) continue;
                out.slot.push_back(int32_t(record.slot(i)));
                out.weight.push_back(value);
            }
            out.key.push_back(uint64_t{index.key_at(at)} << (64 - 8 * sizeof(key)));
            out.start.push_back(checked_id(out.slot.size()));
        }
    });
    return out;
}

Array<uint64_t> feature_keys(const Vocabulary& vocabulary, const Secret& secret) {
    size_t total = 0;
    for (size_t level = 0; level < vocabulary.lengths(); ++level) total += vocabulary.size(level);
    Array<uint64_t> keys(total);
    size_t next = 0, prefixes = 0;
    for (; next < vocabulary.size(0); ++next) {
        const std::string_view word = vocabulary.words->spelling(next);
        keys[next] = Word(word.data(), word.size(), secret).key;
    }
    for (const Pairs* ngrams : vocabulary.ngrams) {
        const size_t first = next;
        for (const Pair& pair : ngrams->by_id())
            keys[next++] = secret.key(keys[prefixes + pair.prefix], keys[pair.word]);
        prefixes = first;
    }
    return keys;
}

}  // namespace guileless
