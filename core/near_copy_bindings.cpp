#include "near_copies.h"
#include "python_arrays.h"

using namespace guileless;

namespace {

ShinglesView view_of(const Input<int64_t>& start, const Input<uint32_t>& hash,
                     const Input<float>& rate) {
    return {rate.size(), start.data(), hash.data(), rate.data()};
}

// Keeps alive the arrays that the index reads.
struct HeldIndex {
    Input<int64_t> start;
    Input<uint32_t> hash;
    Input<float> rate;
    ShingleIndex index;
};

}  // namespace

void bind_near_copies(nb::module_& m) {
    m.def("shingles", [](Tokenizer& tokenizer, const Texts& texts, size_t most, size_t threads) {
        Shingles out = without_gil(
            threads, [&](auto workers) { return shingles(texts.views, tokenizer, most, workers); });
        return nb::make_tuple(to_numpy(std::move(out.start)), to_numpy(std::move(out.hash)),
                              to_numpy(std::move(out.rate)), to_numpy(std::move(out.fingerprint)));
    });
    nb::class_<HeldIndex>(m, "ShingleIndex")
        .def("__init__",
             [](HeldIndex* self, Input<int64_t> start, Input<uint32_t> hash, Input<float> rate,
                size_t most_holders) {
                 ShingleIndex index = without_gil(1, [&](auto workers) {
                     return ShingleIndex(view_of(start, hash, rate), most_holders, workers);
                 });
                 new (self) HeldIndex{start, hash, rate, std::move(index)};
             })
        .def("links", [](const HeldIndex& held, Input<int64_t> start, Input<uint32_t> hash,
                         Input<float> rate, bool are_indexed, bool any_passage, size_t threads) {
            Links out = without_gil(threads, [&](auto workers) {
                const ShinglesView queries = view_of(start, hash, rate);
                return held.index.links(queries, are_indexed, any_passage, workers);
            });
            return nb::make_tuple(to_numpy(std::move(out.query)), to_numpy(std::move(out.indexed)),
                                  to_numpy(std::move(out.strength)));
        });
    m.def("join_up_to", [](Input<int32_t> first, Input<int32_t> second, Input<int64_t> weight,
                           int64_t most_weight) {
        return to_numpy(without_gil(1, [&](auto) {
            return join_up_to(first.data(), second.data(), first.size(), weight.data(),
                              weight.size(), most_weight);
        }));
    });
}
