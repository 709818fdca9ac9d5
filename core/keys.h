// The hash that places things in tables. It takes a secret, so nobody can choose inputs that pile
// up in one place. Fingerprints, which are saved and so can't change, use `mix` instead.
#pragma once

#include <cstdint>
#include <random>

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace guileless {

// The two halves of the 128-bit product, folded together.
inline uint64_t fold(uint64_t a, uint64_t b) {
#ifdef _MSC_VER
    return a * b ^ __umulh(a, b);
#else
    const __uint128_t product = __uint128_t(a) * b;
    return uint64_t(product) ^ uint64_t(product >> 64);
#endif
}

// Frozen files hold a secret and the keys made with it: a change here is a new frozen format.
struct Secret {
    uint64_t first, second;

    uint64_t join(uint64_t a, uint64_t b) const { return fold(a ^ first, b ^ second); }
    uint64_t key(uint64_t a, uint64_t b) const { return fold(join(a, b), 0x9E3779B97F4A7C15ull); }

    // So that a character n-gram and a word of the same letters differ.
    Secret for_grams() const { return {second, first}; }

    static Secret random() {
        std::random_device source;
        std::uniform_int_distribution<uint64_t> any;
        return {any(source), any(source)};
    }
};

inline const Secret process_secret = Secret::random();

}  // namespace guileless
