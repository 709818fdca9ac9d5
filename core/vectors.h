// Runs a loop with the widest vector instructions that this processor has, chosen at run time.
// No path fuses or reorders arithmetic, so all give the same bits.
#pragma once

#include <cstddef>

namespace guileless {

constexpr int widest_bits = 512;

#if defined(__x86_64__) && defined(__GNUC__)
template <class Work>
__attribute__((target("avx512f,avx512dq,avx512vl,avx512bw"),
               flatten)) void with_avx512(Work& work) {
    work();
}

template <class Work>
__attribute__((target("avx2"), flatten)) void with_avx2(Work& work) {
    work();
}

// `most_bits` lets a test compare the paths.
template <class Work>
void vectorised(Work work, int most_bits = widest_bits) {
    // Processors from before VBMI2 slow their clock down for 512-bit instructions.
    if (most_bits >= 512 && __builtin_cpu_supports("avx512vbmi2")) return with_avx512(work);
    if (most_bits >= 256 && __builtin_cpu_supports("avx2")) return with_avx2(work);
    work();
}
#else
template <class Work>
void vectorised(Work work, int = widest_bits) {
    work();
}
#endif

// In eight strands, which the compiler turns into vector code without reordering a sum.
template <class Real, class Term, class Join>
Real in_strands(size_t n, Real start, Term term, Join join) {
    Real of[8] = {start, start, start, start, start, start, start, start};
    size_t i = 0;
    for (; i + 8 <= n; i += 8)
#pragma GCC unroll 1
        for (size_t k = 0; k < 8; ++k) of[k] = join(of[k], term(i + k));
    for (; i < n; ++i) start = join(start, term(i));
    return join(join(join(join(of[0], of[4]), join(of[2], of[6])),
                     join(join(of[1], of[5]), join(of[3], of[7]))),
                start);
}

template <class Term>
double highest(size_t n, Term term) {
    return in_strands(n, term(0), term, [](double a, double b) { return a > b ? a : b; });
}

inline void add_scaled(double* __restrict to, double factor, const double* __restrict from,
                       size_t n) {
    for (size_t i = 0; i < n; ++i) to[i] += factor * from[i];
}

}  // namespace guileless
