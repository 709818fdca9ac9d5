// log and exp without branches or tables, so that loops over them become vector code. The C
// library's took a quarter of a search. Both are good to a few units in the last place.
#pragma once

#include <cstdint>
#include <cstring>

namespace guileless {

template <class To, class From>
To same_bits(From from) {
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

constexpr double ln_2 = 0.6931471805599453;

// For a finite x of 1 or more.
inline double log_of(double x) {
    // x = m 2^e, with m from the root of 1/2 to the root of 2.
    constexpr uint64_t root_of_half = 0x3FE6A09E667F3BCD, two_to_52 = 0x4330000000000000;
    const uint64_t bits = same_bits<uint64_t>(x), e = (bits - root_of_half) >> 52;
    const double m = same_bits<double>(bits - (e << 52));
    // log m = 2 (s + s^3 / 3 + s^5 / 5 + ...)
    const double s = (m - 1) / (m + 1), z = s * s, z2 = z * z, z4 = z2 * z2;
    const double low = (1 + z * (1. / 3)) + z2 * (1. / 5 + z * (1. / 7));
    const double high = (1. / 9 + z * (1. / 11)) + z2 * (1. / 13 + z * (1. / 15));
    const double series = low + z4 * (high + z4 * (1. / 17 + z * (1. / 19)));
    return (same_bits<double>(two_to_52 | e) - 0x1p52) * ln_2 + 2 * s * series;
}

// For x from -700 to 0.
inline double exp_of(double x) {
    // x = k ln 2 + r. Adding 1.5 x 2^52 rounds, and leaves k in the low bits.
    const double shifted = x * (1 / ln_2) + 0x1.8p52, k = shifted - 0x1.8p52;
    const double r = (x - k * 0x1.62e42fee00000p-1) - k * 0x1.a39ef35793c76p-33;
    const double r2 = r * r, r4 = r2 * r2;
    const double low = (1 + r) + r2 * (1. / 2 + r * (1. / 6));
    const double middle = (1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040));
    const double high =
        (1. / 40320 + r * (1. / 362880)) + r2 * (1. / 3628800 + r * (1. / 39916800));
    const double series = low + r4 * (middle + r4 * (high + r4 * (1. / 479001600)));
    return same_bits<double>(same_bits<uint64_t>(series) + (same_bits<uint64_t>(shifted) << 52));
}

}  // namespace guileless
