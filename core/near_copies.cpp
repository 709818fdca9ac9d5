#include "near_copies.h"

#include <numeric>

#include "word_ids.h"

namespace guileless {

namespace {

template <class T>
void append(Array<T>& to, const Array<T>& more) {
    to.insert(to.end(), more.begin(), more.end());
}

// By the upper 32 bits. Keys that agree in those stay in order.
void sort_by_upper_half(Array<uint64_t>& keys, const Workers& workers) {
    constexpr unsigned bits = 11, digits = 1 << bits;
    Array<uint64_t> sorted(keys.size());
    for (unsigned shift = 32; shift < 64; shift += bits) {
        std::vector<size_t> next(digits + 1);
        for (const uint64_t key : keys) ++next[(key >> shift) % digits + 1];
        std::partial_sum(next.begin(), next.end(), next.begin());
        for (const uint64_t key : keys) sorted[next[(key >> shift) % digits]++] = key;
        keys.swap(sorted);
        workers.check_interrupt();
    }
}

struct Side {
    const uint32_t *begin, *end;
    float rate, rare;

    Side(ShinglesView texts, size_t row, size_t rare)
        : begin(texts.hash + texts.start[row]),
          end(texts.hash + texts.start[row + 1]),
          rate(texts.rate[row]),
          rare(float(rare)) {}
    float size() const { return float(end - begin); }
};

size_t count_shared(const Side& a, const Side& b) {
    size_t shared = 0;
    for (const uint32_t *x = a.begin, *y = b.begin; x < a.end && y < b.end;) {
        const uint32_t left = *x, right = *y;
        shared += left == right;
        x += left <= right;
        y += right <= left;
    }
    return shared;
}

// The strength of the link between two texts with so many rare shingles in common; 0 for none.
float link_strength(const Side& a, const Side& b, float shared, bool any_passage) {
    const float rate = std::min(a.rate, b.rate), of_a = rate / a.rate, of_b = rate / b.rate;
    const float fewer = std::max(shared, std::min(a.rare * of_a, b.rare * of_b));
    // Unrelated texts share next to none, so a long passage counts even if it isn't most of either.
    if (shared >= 8 && shared >= std::min(0.6f * fewer, 10 + 0.2f * fewer)) return shared / fewer;
    if (any_passage && shared >= 6 && shared >= 0.1f * fewer) return shared / fewer;
    // A short text has too few rare shingles to go by, so most of its common ones must agree too.
    // It may have gained a greeting or a reference, but isn't a copy of all that it is part of.
    const auto [shorter, longer] = std::minmax({a.size() * of_a, b.size() * of_b});
    const bool may_be_copy = shared >= 0.6f * fewer && longer <= 3 * shorter + 24;
    return may_be_copy && float(count_shared(a, b)) >= 0.85f * shorter ? shared / fewer : 0;
}

}  // namespace

Shingles shingles(const std::vector<Text>& texts, Tokenizer& tokenizer, size_t most,
                  const Workers& workers) {
    const auto edges = text_blocks(texts);
    Shingles out{Array<int64_t>(texts.size() + 1, 0), {}, Array<float>(texts.size()),
                 Array<uint64_t>(texts.size())};
    std::vector<Array<uint32_t>> blocks(edges.size() - 1);
    workers.run(blocks.size(), [&](size_t block, size_t) {
        Tokens tokens;
        Array<uint32_t> own;
        for (size_t row = edges[block]; row < edges[block + 1]; ++row) {
            tokenizer.split(texts[row], tokens);
            const double rate = std::min(1.0, double(most) / double(2 * tokens.size + 1));
            const auto bar = uint64_t(rate * 0x1p32);
            own.resize(2 * tokens.size + 1);
            size_t kept = 0;
            // One half of the hash decides whether it is kept, so that the other stays even.
            auto offer = [&](uint64_t hash) {
                own[kept] = uint32_t(hash >> 32);
                kept += uint32_t(hash) < bar;
            };
            uint64_t fingerprint = 0, before = 0;
            for (size_t i = 0; i < tokens.size; ++i) {
                const uint64_t word = tokens.word(i).fingerprint();
                fingerprint = mix(fingerprint, word);
                if (i) offer(mix(before, word));
                offer(before = mix(word, 1));
            }
            std::sort(own.begin(), own.begin() + kept);
            own.erase(std::unique(own.begin(), own.begin() + kept), own.end());
            append(blocks[block], own);
            out.start[row + 1] = int64_t(own.size());
            out.rate[row] = float(rate);
            out.fingerprint[row] = fingerprint;
        }
    });
    std::partial_sum(out.start.begin(), out.start.end(), out.start.begin());
    out.hash.reserve(size_t(out.start.back()));
    for (const auto& block : blocks) append(out.hash, block);
    return out;
}

ShingleIndex::ShingleIndex(ShinglesView texts, size_t most_holders, const Workers& workers)
    : texts_(texts), rare_(texts.size, 0) {
    Array<uint64_t> keys(size_t(checked_id(size_t(texts.start[texts.size]))));
    for (size_t row = 0; row < texts.size; ++row)
        for (int64_t at = texts.start[row]; at < texts.start[row + 1]; ++at)
            keys[at] = uint64_t{texts.hash[at]} << 32 | row;
    sort_by_upper_half(keys, workers);

    runs_.reserve(keys.size() + 1);
    holders_.reserve(keys.size());
    for (size_t first = 0, last = 0; first < keys.size(); first = last) {
        while (last < keys.size() && keys[last] >> 32 == keys[first] >> 32) ++last;
        runs_.push_back(Run{uint32_t(keys[first] >> 32), uint32_t(holders_.size())});
        if (last - first > most_holders) continue;
        for (size_t at = first; at < last; ++at) {
            holders_.push_back(int32_t(uint32_t(keys[at])));
            ++rare_[holders_.back()];
        }
    }
    for (shift_ = 31; shift_ > 8 && size_t{4} << (32 - shift_) < runs_.size();) --shift_;
    first_run_.assign((size_t{1} << (32 - shift_)) + 1, 0);
    for (const Run& run : runs_) ++first_run_[(run.hash >> shift_) + 1];
    std::partial_sum(first_run_.begin(), first_run_.end(), first_run_.begin());
    runs_.push_back(Run{0, uint32_t(holders_.size())});
}

const ShingleIndex::Run* ShingleIndex::find(uint32_t hash) const {
    const Run* run = &runs_[first_run_[hash >> shift_]];
    const Run* const end = &runs_[first_run_[(hash >> shift_) + 1]];
    run = std::partition_point(run, end, [=](const Run& each) { return each.hash < hash; });
    return run < end && run->hash == hash ? run : nullptr;
}

Links ShingleIndex::links(ShinglesView queries, bool are_indexed, bool any_passage,
                          const Workers& workers) const {
    checked_id(queries.size);
    const auto edges = block_edges(queries.size, 1 << 16, [&](size_t row) {
        return size_t(queries.start[row + 1] - queries.start[row]);
    });
    std::vector<Links> blocks(edges.size() - 1);
    std::vector<Array<int32_t>> shared_with(workers.needed_for(blocks.size()));
    workers.run(blocks.size(), [&](size_t block, size_t worker) {
        Array<int32_t>& shared = shared_with[worker];
        shared.resize(texts_.size, 0);
        std::vector<int32_t> met;
        std::vector<const Run*> found;
        for (size_t row = edges[block]; row < edges[block + 1]; ++row) {
            Side query(queries, row, 0);
            // In three steps, so that each finds what the last one asked for in the cache.
            for (const uint32_t* at = query.begin; at < query.end; ++at)
                prefetch(&runs_[first_run_[*at >> shift_]]);
            for (const uint32_t* at = query.begin; at < query.end; ++at) {
                const Run* run = find(*at);
                if (run && run[0].first == run[1].first) continue;
                ++query.rare;
                if (!run || (are_indexed && run[1].first - run[0].first == 1)) continue;
                prefetch(&holders_[run->first]);
                found.push_back(run);
            }
            const auto stop = int32_t(are_indexed ? row : texts_.size);
            for (const Run* run : found)
                for (uint32_t at = run[0].first; at < run[1].first && holders_[at] < stop; ++at)
                    if (shared[holders_[at]]++ == 0) met.push_back(holders_[at]);
            for (const int32_t other : met) {
                const int32_t count = std::exchange(shared[other], 0);
                if (count < 2) continue;
                const Side indexed(texts_, other, rare_[other]);
                const float strength = link_strength(query, indexed, float(count), any_passage);
                if (strength == 0) continue;
                blocks[block].query.push_back(int32_t(row));
                blocks[block].indexed.push_back(other);
                blocks[block].strength.push_back(strength);
            }
            met.clear();
            found.clear();
        }
    });
    Links out;
    for (const Links& block : blocks) {
        append(out.query, block.query);
        append(out.indexed, block.indexed);
        append(out.strength, block.strength);
    }
    return out;
}

Array<int32_t> join_up_to(const int32_t* first, const int32_t* second, size_t links,
                          const int64_t* weight, size_t items, int64_t most_weight) {
    Array<int32_t> parent(items);
    std::iota(parent.begin(), parent.end(), 0);
    std::vector<int64_t> total(weight, weight + items);
    auto root = [&](int32_t item) {
        while (parent[item] != item) item = parent[item] = parent[parent[item]];
        return item;
    };
    for (size_t link = 0; link < links; ++link) {
        const auto [low, high] = std::minmax({root(first[link]), root(second[link])});
        if (low == high || total[low] + total[high] > most_weight) continue;
        parent[high] = low;
        total[low] += total[high];
    }
    for (size_t item = 0; item < items; ++item) parent[item] = parent[parent[item]];
    return parent;
}

}  // namespace guileless
