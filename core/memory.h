// A vector for large arrays, and a prefetch hint.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace guileless {

// By default glibc maps each large array afresh, and every thread has a heap of its own. Batch
// after batch, the system then spends a sixth of the time on clearing pages.
inline void reuse_freed_memory() {
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 29);
#endif
}

// Leaves new elements unset, and asks for huge pages: hash tables and count tables are read at
// random, so with small pages much of the time goes to page faults and address translation.
template <class T>
struct BulkAllocator {
    using value_type = T;
    BulkAllocator() = default;
    template <class U>
    BulkAllocator(const BulkAllocator<U>&) {}

    T* allocate(size_t n) {
        void* memory = allocate_bytes(n * sizeof(T));
        if (!memory) throw std::bad_alloc();
        return static_cast<T*>(memory);
    }
    void deallocate(T* memory, size_t) { std::free(memory); }

    template <class U>
    void construct(U* place) {
        new (place) U;
    }
    template <class U, class Value>
    void construct(U* place, Value&& value) {
        new (place) U(std::forward<Value>(value));
    }

    bool operator==(const BulkAllocator&) const { return true; }
    bool operator!=(const BulkAllocator&) const { return false; }

private:
    static void* allocate_bytes(size_t bytes) {
#ifdef MADV_HUGEPAGE
        constexpr size_t huge_page = size_t{1} << 21;
        if (bytes >= huge_page) {
            void* memory = nullptr;
            if (posix_memalign(&memory, huge_page, bytes) != 0) return nullptr;
            madvise(memory, bytes, MADV_HUGEPAGE);
            return memory;
        }
#endif
        return std::malloc(bytes ? bytes : 1);
    }
};

template <class T>
using Array = std::vector<T, BulkAllocator<T>>;

inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
#endif
}

// How many steps ahead a loop prefetches.
constexpr size_t lookahead = 32;

}  // namespace guileless
