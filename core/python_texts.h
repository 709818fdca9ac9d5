// Views of Python strings and Arrow buffers that the core can read without the GIL or a copy.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include "tokenizer.h"

namespace guileless {

namespace nb = nanobind;

template <class T>
using Input = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

struct Texts {
    std::vector<Text> views;
    size_t longest = 0;

    // Each item is a str, or the bytes of tokens already split. A tuple can't change meanwhile.
    explicit Texts(nb::tuple strings) : strings_(strings) {
        views.reserve(strings.size());
        for (nb::handle item : strings) add(view_of(item.ptr()));
    }

    // UTF-8: text i is bytes [begin[i], end[i]).
    Texts(Input<uint8_t> bytes, Input<int64_t> begin, Input<int64_t> end) : bytes_(bytes) {
        views.reserve(begin.size());
        for (size_t i = 0; i < begin.size(); ++i) {
            if (i >= end.size() || begin(i) < 0 || end(i) < begin(i) ||
                size_t(end(i)) > bytes.size())
                throw std::invalid_argument("a text lies outside its buffer");
            add({bytes.data() + begin(i), size_t(end(i) - begin(i)), Text::utf8});
        }
    }

    static Text view_of(PyObject* item) {
        if (PyBytes_CheckExact(item))
            return {PyBytes_AS_STRING(item), size_t(PyBytes_GET_SIZE(item)), Text::tokens};
        if (!PyUnicode_Check(item)) throw nb::type_error("expected a string");
        const Py_ssize_t size = PyUnicode_GetLength(item);
        if (size < 0) throw nb::python_error();
        const auto width = PyUnicode_KIND(item);
        return {PyUnicode_DATA(item), size_t(size),
                width == 1   ? Text::ucs1
                : width == 2 ? Text::ucs2
                             : Text::ucs4};
    }

private:
    void add(Text text) {
        views.push_back(text);
        longest = std::max(longest, text.size);
    }

    nb::object strings_;
    Input<uint8_t> bytes_;
};

inline nb::str to_python(const Text& text) {
    const auto size = Py_ssize_t(text.size);
    const int width = text.form == Text::ucs1 ? 1 : text.form == Text::ucs2 ? 2 : 4;
    PyObject* string =
        text.form == Text::utf8
            ? PyUnicode_DecodeUTF8(static_cast<const char*>(text.data), size, "replace")
            : PyUnicode_FromKindAndData(width, text.data, size);
    if (!string) throw nb::python_error();
    return nb::steal<nb::str>(string);
}

}  // namespace guileless
