// The Python face of the core; `_core.pyi` describes it. Callers pass indices that are in range.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "choices.h"
#include "count.h"
#include "encode.h"
#include "postings.h"
#include "python_arrays.h"
#include "tables.h"

using namespace guileless;
using namespace nb::literals;

namespace {

using PairsInput = nb::ndarray<const int32_t, nb::shape<-1, 2>, nb::c_contig, nb::device::cpu>;
using OptionalDoubles = std::optional<Input<double>>;

const double* data_or_null(const OptionalDoubles& array) { return array ? array->data() : nullptr; }

std::string to_string(nb::handle bytes) {
    const auto typed = nb::cast<nb::bytes>(bytes);
    return {typed.c_str(), typed.size()};
}

nb::tuple to_python(Cells&& cells) {
    return nb::make_tuple(to_numpy(std::move(cells.start)), to_numpy(std::move(cells.label)),
                          to_numpy(std::move(cells.documents)),
                          to_numpy(std::move(cells.occurrences)));
}

// Each callback holds a reference to `rules`. Python frees the tokenizer, so the GIL is held then.
std::function<Description(uint32_t)> describer(nb::object rules, const char* method) {
    return [=](uint32_t code_point) -> Description {
        nb::gil_scoped_acquire held;
        const nb::object answer = rules.attr(method)(code_point);
        if (answer.is_none()) return std::nullopt;
        Description::value_type characters;
        for (nb::handle item : answer)
            characters.emplace_back(to_string(nb::object(item[0])),
                                    Kind(nb::cast<uint8_t>(item[1])));
        return characters;
    };
}

// Keeps the arrays alive, and saves converting them on every call.
struct HeldEntries {
    Input<int64_t> begin, end;
    Input<int32_t> index, count;
    Entries view() const {
        return {begin.size(), begin.data(), end.data(), index.data(), count.data()};
    }
};

struct HeldLayout {
    Input<int32_t> start, label;
    OptionalDoubles factor;
    size_t classes;
    Layout view() const { return {start.data(), label.data(), data_or_null(factor), classes}; }
};

struct HeldWeights {
    Input<double> per_class, per_cell;
    Weights view() const { return {per_class.data(), per_cell.data()}; }
};

void bind_vocabulary(nb::module_& m) {
    nb::class_<Words>(m, "Words")
        .def(nb::init<>())
        .def(nb::init<const Words&>())
        .def("__len__", &Words::size)
        .def("add",
             [](Words& words, Input<uint8_t> bytes, Input<int64_t> ends) {
                 const std::string_view all(reinterpret_cast<const char*>(bytes.data()),
                                            bytes.size());
                 return to_numpy(without_gil(
                     1, [&](auto) { return words.add_all(all, ends.data(), ends.size()); }));
             })
        .def("find",
             [](const Words& words, const Words& others) {
                 return to_numpy(without_gil(1, [&](auto) { return words.find_all(others); }));
             })
        .def("export", [](const Words& words) {
            return nb::make_tuple(
                to_numpy(Array<uint8_t>(words.bytes().begin(), words.bytes().end())),
                to_numpy(Array<int64_t>(words.ends())));
        });

    nb::class_<Pairs>(m, "Pairs")
        .def(nb::init<>())
        .def(nb::init<const Pairs&>())
        .def("__len__", &Pairs::size)
        .def("add",
             [](Pairs& pairs, PairsInput keys) {
                 Array<int32_t> ids(keys.shape(0));
                 const auto* first = reinterpret_cast<const Pair*>(keys.data());
                 without_gil(1, [&](auto) { pairs.add_all(first, ids.size(), ids.data()); });
                 return to_numpy(std::move(ids));
             })
        .def("find",
             [](const Pairs& pairs, PairsInput keys) {
                 Array<int32_t> ids(keys.shape(0));
                 const auto* first = reinterpret_cast<const Pair*>(keys.data());
                 without_gil(1, [&](auto) { pairs.find_all(first, ids.size(), ids.data()); });
                 return to_numpy(std::move(ids));
             })
        .def("export", [](const Pairs& pairs) {
            return to_numpy<int32_t>(without_gil(1, [&](auto) { return pairs.by_id(); }),
                                     {pairs.size(), 2});
        });
}

void bind_encoding(nb::module_& m) {
    nb::class_<Texts>(m, "Texts")
        .def(nb::init<nb::tuple>())
        .def(nb::init<Input<uint8_t>, Input<int64_t>, Input<int64_t>>())
        .def_ro("longest", &Texts::longest)
        .def("lengths", [](const Texts& texts) {
            Array<int64_t> lengths;
            for (const Text& text : texts.views) lengths.push_back(int64_t(text.characters()));
            return to_numpy(std::move(lengths));
        });

    nb::class_<Tokenizer>(m, "Tokenizer")
        .def("__init__",
             [](Tokenizer* self, nb::object rules) {
                 new (self) Tokenizer(
                     describer(rules, "describe_raw"), describer(rules, "describe_normalised"),
                     [=](const Text& text) {
                         nb::gil_scoped_acquire held;
                         return to_string(rules.attr("normalise_to_utf8")(to_python(text)));
                     });
             })
        .def("split",
             [](Tokenizer& tokenizer, const Texts& texts, size_t row) {
                 Tokens tokens;
                 tokenizer.split(texts.views.at(row), tokens);
                 nb::list words;
                 for (size_t i = 0; i < tokens.size; ++i)
                     words.append(nb::bytes(tokens.word(i).data, tokens.word(i).size));
                 return words;
             })
        .def("fingerprints",
             [](Tokenizer& tokenizer, const Texts& texts, size_t threads) {
                 return to_numpy(without_gil(threads, [&](auto workers) {
                     return fingerprints(texts.views, tokenizer, workers);
                 }));
             })
        .def(
            "encode",
            [](Tokenizer& tokenizer, const Texts& texts, const Words* stop_words,
               bool drop_single_characters, Words& words, std::vector<Pairs*> ngrams, bool learn,
               size_t threads) {
                Encoded out = without_gil(threads, [&](auto workers) {
                    return encode(texts.views, tokenizer, {stop_words, drop_single_characters},
                                  {&words, ngrams}, learn, workers);
                });
                return nb::make_tuple(to_numpy(std::move(out.start)),
                                      to_numpy(std::move(out.feature)),
                                      to_numpy(std::move(out.count)),
                                      to_numpy(std::move(out.fingerprint)), out.max_count);
            },
            "texts"_a, "stop_words"_a.none(), "drop_single_characters"_a, "words"_a, "ngrams"_a,
            "learn"_a, "threads"_a)
        .def(
            "count",
            [](Tokenizer& tokenizer, const Texts& texts, Input<int32_t> labels,
               const Words* stop_words, bool drop_single_characters, Words& words,
               std::vector<Pairs*> ngrams, size_t threads) {
                Counted out = without_gil(threads, [&](auto workers) {
                    return count_texts(texts.views, labels.data(), tokenizer,
                                       {stop_words, drop_single_characters}, {&words, ngrams},
                                       workers);
                });
                return nb::make_tuple(to_python(std::move(out.cells)),
                                      to_numpy(std::move(out.fingerprint)));
            },
            "texts"_a, "labels"_a, "stop_words"_a.none(), "drop_single_characters"_a, "words"_a,
            "ngrams"_a, "threads"_a);
}

void bind_tables(nb::module_& m) {
    nb::class_<HeldWeights>(m, "Weights").def(nb::init<Input<double>, Input<double>>());
    nb::class_<HeldLayout>(m, "Layout")
        .def(nb::init<Input<int32_t>, Input<int32_t>, OptionalDoubles, size_t>(), "start"_a,
             "label"_a, "factor"_a.none(), "classes"_a)
        .def("sum_by_class", [](const HeldLayout& layout, Input<double> documents,
                                Input<double> values) {
            ClassTotals out = without_gil(1, [&](auto) {
                return sum_by_class(layout.view(), layout.start.size() - 1, documents.data(),
                                    values.data());
            });
            return nb::make_tuple(to_numpy(std::move(out.sum)), to_numpy(std::move(out.least)));
        });
    m.def("sum_by_feature", [](Input<int32_t> start, Input<double> values) {
        return to_numpy(without_gil(1, [&](auto) {
            return sum_by_feature(start.data(), start.size() - 1, values.data());
        }));
    });
    m.def(
        "log_of_one_plus",
        [](nb::ndarray<double, nb::ndim<1>, nb::c_contig, nb::device::cpu> values) {
            without_gil(1, [&](auto) { log_of_one_plus(values.data(), values.size()); });
        },
        "values"_a.noconvert());
    m.def("select_cells", [](Input<int32_t> start, Input<double> documents,
                             Input<int32_t> features) {
        Selection out = without_gil(1, [&](auto) {
            return select_cells(start.data(), documents.data(), features.data(), features.size());
        });
        return nb::make_tuple(to_numpy(std::move(out.start)), to_numpy(std::move(out.source)));
    });
}

void bind_choices(nb::module_& m) {
    m.def("best_classes", [](Matrix<double> scores, Input<double> bias, double tolerance) {
        return to_numpy(without_gil(1, [&](auto) {
            return best_classes(scores.data(), bias.data(), scores.shape(0), scores.shape(1),
                                tolerance);
        }));
    });
    m.def("find_crossings",
          [](Matrix<double> height, Matrix<double> slope, double lowest, double tolerance) {
              Crossings out = without_gil(1, [&](auto) {
                  return find_crossings(height.data(), slope.data(), height.shape(0),
                                        height.shape(1), lowest, tolerance);
              });
              return nb::make_tuple(to_numpy(std::move(out.first)), to_numpy(std::move(out.at)),
                                    to_numpy(std::move(out.row)), to_numpy(std::move(out.from)),
                                    to_numpy(std::move(out.to)));
          });
    m.def("resample", [](Matrix<double> totals, Matrix<double> draws) {
        const size_t cells = totals.shape(1), samples = draws.shape(1);
        Array<double> out = without_gil(1, [&](auto) {
            return resample(totals.data(), draws.data(), totals.shape(0), cells, samples);
        });
        return to_numpy<double>(std::move(out), {cells, samples});
    });
}

void bind_rows(nb::module_& m) {
    nb::class_<HeldEntries>(m, "Entries")
        .def(nb::init<Input<int64_t>, Input<int64_t>, Input<int32_t>, Input<int32_t>>())
        .def("find_cells",
             [](const HeldEntries& rows, Input<int32_t> labels, size_t features, size_t threads) {
                 Array<int32_t> of_entry(rows.index.size());
                 Cells cells = without_gil(threads, [&](auto workers) {
                     return find_cells(rows.view(), labels.data(), features, of_entry.data(),
                                       workers);
                 });
                 return nb::make_tuple(to_python(std::move(cells)), to_numpy(std::move(of_entry)));
             })
        .def(
            "tally",
            [](const HeldEntries& rows, Input<double> by_count, OptionalDoubles scale,
               size_t size) {
                return to_numpy(without_gil(1, [&](auto workers) {
                    return tally(rows.view(), by_count.data(), data_or_null(scale), size, workers);
                }));
            },
            "by_count"_a, "scale"_a.none(), "size"_a)
        .def(
            "feature_sums",
            [](const HeldEntries& rows, Input<double> by_count, OptionalDoubles weight,
               size_t threads) {
                return to_numpy(without_gil(threads, [&](auto workers) {
                    return feature_sums(rows.view(), by_count.data(), data_or_null(weight),
                                        workers);
                }));
            },
            "by_count"_a, "weight"_a.none(), "threads"_a);
}

void bind_postings(nb::module_& m) {
    m.attr("TABLES_PER_PASS") = tables_per_pass;
    nb::class_<Postings>(m, "Postings")
        .def("__init__",
             [](Postings* self, const HeldEntries& rows, Input<bool> keep) {
                 without_gil(1, [&](auto workers) {
                     new (self) Postings(rows.view(), keep.data(), keep.size(), workers);
                 });
             })
        .def("used",
             [](const Postings& postings) { return to_numpy(Array<int32_t>(postings.used)); })
        .def(
            "scores",
            [](const Postings& postings, Input<double> by_count, OptionalDoubles scale,
               const HeldLayout& layout, std::vector<const HeldWeights*> weights) {
                std::vector<Weights> tables;
                for (const HeldWeights* table : weights) tables.push_back(table->view());
                Array<double> out = without_gil(1, [&](auto workers) {
                    return postings.scores(by_count.data(), data_or_null(scale), layout.view(),
                                           tables, workers);
                });
                return to_numpy<double>(std::move(out),
                                        {tables.size(), postings.rows(), layout.classes});
            },
            "by_count"_a, "scale"_a.none(), "layout"_a, "weights"_a);
}

}  // namespace

void bind_linear(nb::module_& m);
void bind_near_copies(nb::module_& m);
void bind_prediction(nb::module_& m);
void bind_softmax(nb::module_& m);

NB_MODULE(_core, m) {
    nb::set_leak_warnings(false);  // cached tokenizers outlive the module on purpose
    m.def("reuse_freed_memory", reuse_freed_memory);
    bind_vocabulary(m);
    bind_encoding(m);
    bind_tables(m);
    bind_choices(m);
    bind_rows(m);
    bind_softmax(m);
    bind_postings(m);
    bind_linear(m);
    bind_near_copies(m);
    bind_prediction(m);
}
