// Runs numbered blocks of work on threads that live only as long as the call, so a fork is safe.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace guileless {

// Blocks of consecutive rows: block b is rows [edges[b], edges[b + 1]). They depend on the data
// alone, never on the number of threads.
template <class Cost>
std::vector<size_t> block_edges(size_t rows, size_t budget, Cost cost) {
    std::vector<size_t> edges{0};
    size_t spent = 0;
    for (size_t row = 0; row < rows; ++row) {
        spent += cost(row) + 8;
        if (spent >= budget || row + 1 == rows) {
            edges.push_back(row + 1);
            spent = 0;
        }
    }
    return edges;
}

struct Workers {
    size_t threads;
    std::function<void()> check_interrupt;  // throws to stop the work

    size_t needed_for(size_t blocks) const {
        return std::max<size_t>(1, std::min(threads, blocks));
    }
    Workers at_most(size_t limit) const { return {std::min(threads, limit), check_interrupt}; }

    // Calls work(block, worker). Each worker takes its blocks in rising order; worker 0 is the
    // calling thread, so a single block starts no thread.
    template <class Work>
    void run(size_t blocks, Work work) const {
        if (blocks == 1) return work(0, 0);
        std::atomic<size_t> next{0};
        std::exception_ptr failure;
        std::mutex failure_lock;
        auto take_blocks = [&](size_t worker) {
            using Clock = std::chrono::steady_clock;
            auto checked = Clock::now();
            try {
                for (size_t block; (block = next++) < blocks;) {
                    work(block, worker);
                    if (worker == 0 && Clock::now() - checked > std::chrono::milliseconds(50)) {
                        check_interrupt();
                        checked = Clock::now();
                    }
                }
            } catch (...) {
                next = blocks;
                std::lock_guard<std::mutex> guard(failure_lock);
                if (!failure) failure = std::current_exception();
            }
        };
        std::vector<std::thread> others;
        others.reserve(needed_for(blocks));
        try {
            for (size_t worker = 1; worker < needed_for(blocks); ++worker)
                others.emplace_back(take_blocks, worker);
        } catch (const std::system_error&) {
            // The system has no more threads to give; those that started do all the work.
        }
        take_blocks(0);
        for (auto& thread : others) thread.join();
        if (failure) std::rethrow_exception(failure);
    }
};

}  // namespace guileless
