// The Python face of feature_table.h and predict.h. The named tuples are predict/tables.py's.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "predict.h"
#include "python_arrays.h"

using namespace guileless;
using namespace nb::literals;

namespace {

using SecretInput = std::pair<uint64_t, uint64_t>;
using Addend = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

template <class T>
T part(nb::handle owner, const char* name) {
    return nb::cast<T>(owner.attr(name));
}

// With no conversion, so the view is of memory that `owner` keeps.
template <class T>
Input<T> array_part(nb::handle owner, const char* name) {
    return nb::cast<Input<T>>(owner.attr(name), false);
}

template <class T>
const T* data_or_null(nb::handle owner, const char* name) {
    return owner.attr(name).is_none() ? nullptr : array_part<T>(owner, name).data();
}

Block to_block(nb::handle block) {
    const bool is_wide = part<size_t>(block.attr("weight"), "itemsize") == 8;
    const void* const weight = is_wide
                                   ? static_cast<const void*>(data_or_null<double>(block, "weight"))
                                   : data_or_null<float>(block, "weight");
    return {part<size_t>(block, "first_slot"),
            data_or_null<int32_t>(block, "feature_of"),
            part<int32_t>(block, "first"),
            part<int32_t>(block, "last"),
            data_or_null<int32_t>(block, "start"),
            data_or_null<int32_t>(block, "label"),
            weight,
            is_wide,
            data_or_null<double>(block, "factor"),
            part<double>(block, "scale")};
}

FeatureTable to_features(nb::handle table) {
    const auto index = array_part<uint8_t>(table, "index_bytes");
    const auto records = array_part<uint8_t>(table, "record_bytes");
    return {index.data(),
            index.size(),
            part<size_t>(table, "homes"),
            records.data(),
            records.size(),
            nb::len(nb::object(table.attr("values"))),
            part<size_t>(table, "weight_bytes")};
}

Channel to_channel(nb::handle from) {
    Channel channel{part<size_t>(from, "cells"), {}, {}, part<double>(from, "power")};
    using Spreads = std::vector<std::pair<size_t, std::vector<double>>>;
    for (auto& [slot, per_class] : part<Spreads>(from, "spreads"))
        channel.spreads.push_back({slot, std::move(per_class)});
    if (const nb::object length = from.attr("length"); !length.is_none())
        channel.length = {part<std::optional<size_t>>(length, "slot"), part<double>(length, "each"),
                          Value(part<uint8_t>(length, "value")), part<size_t>(length, "shortest"),
                          part<size_t>(length, "longest")};
    return channel;
}

ColumnTable to_column_table(nb::handle table, nb::handle scanning) {
    const nb::object stop_words = scanning.attr("stop_words");
    ColumnTable column{part<Tokenizer*>(scanning, "scanner"),
                       {stop_words.is_none() ? nullptr : nb::cast<const Words*>(stop_words),
                        part<bool>(scanning, "drops_single_characters")},
                       part<size_t>(table, "shortest"),
                       part<size_t>(table, "longest"),
                       to_features(table),
                       {},
                       part<std::vector<double>>(table, "steps"),
                       {},
                       {}};
    for (nb::handle value : table.attr("values"))
        column.values.push_back(Value(nb::cast<uint8_t>(value)));
    for (nb::handle channel : table.attr("channels"))
        column.channels.push_back(to_channel(channel));
    if (const auto spelling = part<std::optional<std::pair<size_t, double>>>(table, "spelling"))
        column.spelling = {spelling->first, spelling->second};
    return column;
}

Kernel::Columns views_of(const std::vector<const Texts*>& texts) {
    Kernel::Columns columns;
    for (const Texts* column : texts) columns.push_back(&column->views);
    return columns;
}

// False, and no answer, unless `texts` is a list of one str that is at most so long. In Python
// these checks took as long as a short text does.
bool answer_one(const Kernel& kernel, nb::handle texts, size_t longest, const Answers& out) {
    if (!PyList_CheckExact(texts.ptr()) || PyList_GET_SIZE(texts.ptr()) != 1) return false;
    const nb::object string = nb::borrow(PyList_GET_ITEM(texts.ptr(), 0));
    if (!PyUnicode_CheckExact(string.ptr())) return false;
    const Text text = Texts::view_of(string.ptr());
    if (text.size > longest) return false;
    // Letting go of the GIL costs more than a short text does.
    std::optional<nb::gil_scoped_release> released;
    if (text.size >= 2048) released.emplace();
    kernel.answer(text, out);
    return true;
}

void bind_feature_tables(nb::module_& m) {
    m.attr("MAX_SLOTS") = max_slots;
    m.def("feature_keys",
          [](Words& words, std::vector<Pairs*> ngrams, SecretInput given, bool are_grams) {
              const Secret secret{given.first, given.second};
              return to_numpy(without_gil(1, [&](auto) {
                  return feature_keys({&words, ngrams}, are_grams ? secret.for_grams() : secret);
              }));
          });
    m.def("pack", [](Input<uint64_t> keys, nb::list given, size_t slots, size_t weight_bytes,
                     bool compact) {
        std::vector<Block> blocks;
        for (nb::handle block : given) blocks.push_back(to_block(block));
        PackedTable out = without_gil(1, [&](auto) {
            return pack(keys.data(), keys.size(), blocks, slots, weight_bytes, compact);
        });
        return nb::make_tuple(to_numpy(std::move(out.index)), to_numpy(std::move(out.records)),
                              out.homes);
    });
    m.def("unpack", [](nb::handle table) {
        const FeatureTable features = to_features(table);
        UnpackedTable out = without_gil(1, [&](auto) { return unpack(features); });
        return nb::make_tuple(to_numpy(std::move(out.key)), to_numpy(std::move(out.start)),
                              to_numpy(std::move(out.slot)), to_numpy(std::move(out.weight)));
    });
    m.def("check_table", [](nb::handle table) {
        const FeatureTable features = to_features(table);
        without_gil(1, [&](auto) { features.check(); });
    });
}

}  // namespace

void bind_prediction(nb::module_& m) {
    bind_feature_tables(m);
    nb::class_<Kernel>(m, "Kernel")
        .def(
            "__init__",
            [](Kernel* self, nb::handle formula, nb::tuple scannings, int vector_bits) {
                std::vector<ColumnTable> tables;
                for (nb::handle table : formula.attr("tables"))
                    tables.push_back(to_column_table(table, scannings[tables.size()]));
                const auto secret = part<SecretInput>(formula, "secret");
                const nb::object known = formula.attr("known");
                new (self) Kernel({secret.first, secret.second}, std::move(tables),
                                  {part<size_t>(known, "table"), part<size_t>(known, "slot"),
                                   part<size_t>(known, "length")},
                                  part<std::vector<double>>(formula, "bias"),
                                  part<std::vector<double>>(formula, "log_factors"), vector_bits);
            },
            nb::keep_alive<1, 2>(), nb::keep_alive<1, 3>())
        .def(
            "answer",
            [](const Kernel& kernel, std::vector<const Texts*> texts, std::optional<Addend> addend,
               size_t threads, bool confidence, bool logits, bool probabilities) {
                const size_t n = texts.at(0)->views.size(), k = kernel.classes();
                if (addend && (addend->shape(0) != n || addend->shape(1) != k))
                    throw std::invalid_argument("the addend must be [row, class]");
                Array<int64_t> choice(n);
                Array<double> sure(confidence * n), known(n), words(n), z(logits * n * k),
                    p(probabilities * n * k);
                auto wanted = [](Array<double>& array) {
                    return array.empty() ? nullptr : array.data();
                };
                without_gil(threads, [&](auto workers) {
                    kernel.answer(views_of(texts), addend ? addend->data() : nullptr,
                                  {choice.data(), wanted(sure), known.data(), words.data(),
                                   wanted(z), wanted(p)},
                                  workers);
                });
                return nb::make_tuple(to_numpy(std::move(choice)), to_numpy(std::move(sure)),
                                      to_numpy(std::move(known)), to_numpy(std::move(words)),
                                      to_numpy<double>(std::move(z), {logits * n, k}),
                                      to_numpy<double>(std::move(p), {probabilities * n, k}));
            },
            "columns"_a, "addend"_a.none(), "threads"_a, "confidence"_a = false, "logits"_a = false,
            "probabilities"_a = false)
        .def("choose_one",
             [](const Kernel& kernel, nb::list texts, size_t longest) {
                 int64_t choice = -1;
                 answer_one(kernel, texts, longest,
                            {&choice, nullptr, nullptr, nullptr, nullptr, nullptr});
                 return choice;
             })
        .def("probabilities_of_one",
             [](const Kernel& kernel, nb::list texts, size_t longest) {
                 Array<double> p(kernel.classes());
                 const bool is_one =
                     answer_one(kernel, texts, longest,
                                {nullptr, nullptr, nullptr, nullptr, nullptr, p.data()});
                 return to_numpy<double>(std::move(p), {is_one, kernel.classes()});
             })
        .def("parts", [](const Kernel& kernel, std::vector<const Texts*> texts, size_t table,
                         std::vector<size_t> slots) {
            Parts out =
                without_gil(1, [&](auto) { return kernel.parts(views_of(texts), table, slots); });
            const size_t n = out.token.size();
            return nb::make_tuple(to_numpy(std::move(out.token)), to_numpy(std::move(out.length)),
                                  to_numpy(std::move(out.count)),
                                  to_numpy<bool>(std::move(out.is_known), {n}),
                                  to_numpy<double>(std::move(out.sums), {n, slots.size()}),
                                  to_numpy(std::move(out.scales)));
        });
}
