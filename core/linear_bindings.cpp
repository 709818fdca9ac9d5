// The Python face of the linear members' kernels. Callers pass sizes and indices that agree.
#include <nanobind/stl/optional.h>

#include "descent.h"
#include "grams.h"
#include "python_arrays.h"
#include "vectors.h"

using namespace guileless;
using namespace nanobind::literals;

namespace {

using OptionalFloats = std::optional<Input<float>>;
using Table = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Sums = nb::ndarray<float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Gains = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

// Keeps the arrays alive.
struct HeldSparse {
    HeldSparse(Input<int64_t> start, Input<int32_t> index, OptionalFloats value, size_t columns)
        : start(start),
          index(index),
          value(value),
          view{start.size() - 1, columns, start.data(), index.data(),
               value ? value->data() : nullptr} {}

    Input<int64_t> start;
    Input<int32_t> index;
    OptionalFloats value;
    SparseView view;
};

const SparseView* view_or_null(const HeldSparse* matrix) {
    return matrix ? &matrix->view : nullptr;
}

nb::tuple to_tuple(Sparse&& matrix, bool has_values) {
    return nb::make_tuple(to_numpy(std::move(matrix.start)), to_numpy(std::move(matrix.index)),
                          has_values ? to_numpy(std::move(matrix.value)) : nb::none(),
                          matrix.columns);
}

void bind_sparse(nb::module_& m) {
    nb::class_<HeldSparse>(m, "Matrix")
        .def(nb::init<Input<int64_t>, Input<int32_t>, OptionalFloats, size_t>(), "start"_a,
             "index"_a, "value"_a.none(), "columns"_a)
        .def("transposed",
             [](const HeldSparse& self) {
                 return to_tuple(without_gil(1, [&](auto) { return transposed(self.view); }),
                                 self.value.has_value());
             })
        .def("renumbered",
             [](const HeldSparse& self, Input<int32_t> new_column, size_t columns) {
                 Sparse out = without_gil(
                     1, [&](auto) { return renumbered(self.view, new_column.data(), columns); });
                 return to_tuple(std::move(out), self.value.has_value());
             })
        .def("product",
             [](const HeldSparse& self, const HeldSparse& right, size_t threads) {
                 Sparse out = without_gil(threads, [&](auto workers) {
                     return product(self.view, right.view, workers);
                 });
                 return to_tuple(std::move(out), true);
             })
        .def(
            "squared_lengths",
            [](const HeldSparse& self, const HeldSparse* parts, Input<float> gain, size_t threads) {
                return to_numpy(without_gil(threads, [&](auto workers) {
                    return squared_lengths(self.view, view_or_null(parts), gain.data(), workers);
                }));
            },
            "parts"_a.none(), "gain"_a, "threads"_a)
        .def("column_sums",
             [](const HeldSparse& self) {
                 return to_numpy(without_gil(1, [&](auto) { return column_sums(self.view); }));
             })
        .def("column_kinds", [](const HeldSparse& self) {
            return to_numpy(without_gil(1, [&](auto) { return column_kinds(self.view); }));
        });
    m.def("cut_words", [](const Words& words, Words& grams) {
        return to_tuple(without_gil(1, [&](auto) { return cut_words(words, grams); }), false);
    });
}

void bind_descent(nb::module_& m) {
    m.attr("FEW_LANES") = few_lanes;
    m.attr("MANY_LANES") = many_lanes;
    m.def(
        "descend",
        [](const HeldSparse& matrix, const HeldSparse* parts, Input<float> scale, Gains gain,
           OptionalFloats squares, size_t first_prunable, Table cost, Table own,
           std::optional<Table> base, float bias_gain, float slack, Input<int32_t> order,
           size_t calming_steps, std::optional<Sums> sums, int vector_bits) {
            const Design design{matrix.view,      view_or_null(parts),
                                scale.data(),     gain.data(),
                                gain.ndim() == 2, squares ? squares->data() : nullptr,
                                first_prunable};
            const Problems problems{
                cost.shape(0), cost.data(), own.data(),   base ? base->data() : nullptr,
                bias_gain,     slack,       order.data(), order.size(),
                calming_steps, sums ? sums->data() : nullptr};
            Solution out =
                without_gil(1, [&](auto) { return descend(design, problems, vector_bits); });
            const size_t lanes = cost.shape(0), rows = cost.shape(1);
            return nb::make_tuple(to_numpy<float>(std::move(out.dual), {lanes, rows}),
                                  to_numpy<float>(std::move(out.score), {lanes, rows}));
        },
        "matrix"_a, "parts"_a.none(), "scale"_a, "gain"_a, "squares"_a.none(), "first_prunable"_a,
        "cost"_a, "own"_a, "base"_a.none(), "bias_gain"_a, "slack"_a, "order"_a, "calming_steps"_a,
        "sums"_a.noconvert().none() = nb::none(), "vector_bits"_a = widest_bits);
    m.def("squared_ratios",
          [](const HeldSparse& by_column, Table cost, Input<float> log_of, Input<float> offset) {
              Array<float> out = without_gil(1, [&](auto) {
                  return squared_ratios(by_column.view, cost.shape(0), cost.data(), log_of.data(),
                                        offset.data());
              });
              return to_numpy<float>(std::move(out), {by_column.view.rows, cost.shape(0)});
          });
}

}  // namespace

void bind_linear(nb::module_& m) {
    bind_sparse(m);
    bind_descent(m);
}
