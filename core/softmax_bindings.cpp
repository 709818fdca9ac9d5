#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "python_arrays.h"
#include "softmax.h"

using namespace guileless;

namespace {

struct HeldLogits {
    std::vector<Matrix<float>> scores;
    std::vector<Input<double>> scale;
    Input<double> weight, offset;
    Matrix<double> base;
    Input<int32_t> fold;

    Logits view() const {
        Logits logits{{},          {},          weight.data(), offset.data(),
                      base.data(), fold.data(), offset.size()};
        for (const auto& table : scores) logits.scores.push_back(table.data());
        for (const auto& by_row : scale) logits.scale.push_back(by_row.data());
        return logits;
    }
};

}  // namespace

void bind_softmax(nb::module_& m) {
    using namespace nb::literals;
    nb::class_<HeldLogits>(m, "Logits")
        .def(nb::init<std::vector<Matrix<float>>, std::vector<Input<double>>, Input<double>,
                      Input<double>, Matrix<double>, Input<int32_t>>())
        .def("log_probabilities",
             [](const HeldLogits& logits, Input<int64_t> rows, size_t threads) {
                 Array<double> out = without_gil(threads, [&](auto workers) {
                     return log_probabilities(logits.view(), rows.data(), rows.size(), workers);
                 });
                 return to_numpy<double>(std::move(out), {rows.size(), logits.offset.size()});
             })
        .def(
            "loss_and_derivatives",
            [](const HeldLogits& logits, Input<int64_t> rows, Input<int32_t> truth,
               std::optional<Input<double>> importance, bool with_offsets, size_t threads) {
                return to_numpy(without_gil(threads, [&](auto workers) {
                    return loss_and_derivatives(
                        logits.view(), rows.data(), rows.size(), truth.data(),
                        importance ? importance->data() : nullptr, with_offsets, workers);
                }));
            },
            "rows"_a, "truth"_a, "importance"_a.none(), "with_offsets"_a, "threads"_a);
}
