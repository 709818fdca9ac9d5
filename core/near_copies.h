// Finds texts that are nearly the same, by the rare words and word pairs that they share.
//
// A shingle is the hash of a word or of two neighbouring words. One that many texts have, such as
// part of a signature, says nothing about any two of them. Each other shingle lists a bounded
// number of texts, so comparing every text with all the rest takes linear time.
#pragma once

#include "parallel.h"
#include "tokenizer.h"

namespace guileless {

// Text d's shingles are hash[start[d]] up to hash[start[d + 1]], distinct and in rising order.
struct Shingles {
    Array<int64_t> start;
    Array<uint32_t> hash;
    // The share of its shingles that a text keeps. One that a text keeps is kept by every text with
    // a higher rate, so two texts are compared on an even sample of both.
    Array<float> rate;
    Array<uint64_t> fingerprint;
};

struct ShinglesView {
    size_t size;
    const int64_t* start;
    const uint32_t* hash;
    const float* rate;
};

// A text with more than `most` shingles keeps about so many.
Shingles shingles(const std::vector<Text>& texts, Tokenizer& tokenizer, size_t most,
                  const Workers& workers);

struct Links {
    Array<int32_t> query, indexed;
    Array<float> strength;  // the share of the shorter text's rare shingles that both have
};

class ShingleIndex {
public:
    // A shingle is rare if at most `most_holders` of these texts have it. It doesn't copy them.
    ShingleIndex(ShinglesView texts, size_t most_holders, const Workers& workers);

    // Each query with each of its near-copies. If the queries are the indexed texts themselves, a
    // text is linked only to those before it. With `any_passage`, one passage in common is enough.
    Links links(ShinglesView queries, bool are_indexed, bool any_passage,
                const Workers& workers) const;

private:
    struct Run {
        uint32_t hash, first;  // its holders end where the next run's start; a common one has none
    };
    const Run* find(uint32_t hash) const;

    ShinglesView texts_;
    Array<Run> runs_;
    Array<uint32_t> first_run_;  // for each value of a hash's leading bits
    unsigned shift_;
    Array<int32_t> holders_, rare_;  // `rare_` counts each text's rare shingles
};

// Follows the links in order, and skips one that would make a set heavier than `most_weight`.
// Gives for each item the lowest item of its set.
Array<int32_t> join_up_to(const int32_t* first, const int32_t* second, size_t links,
                          const int64_t* weight, size_t items, int64_t most_weight);

}  // namespace guileless
