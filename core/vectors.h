// Runs a loop with the widest vector instructions that this processor has, chosen at run time.
// Neither path fuses or reorders arithmetic, so both give the same bits.
#pragma once

namespace guileless {

#if defined(__x86_64__) && defined(__GNUC__)
template <class Work>
__attribute__((target("avx2"), flatten)) void with_avx2(Work& work) {
    work();
}

template <class Work>
void vectorised(Work work) {
    if (__builtin_cpu_supports("avx2")) return with_avx2(work);
    work();
}
#else
template <class Work>
void vectorised(Work work) {
    work();
}
#endif

}  // namespace guileless
