// What every file of bindings needs: arrays for NumPy, and work outside the GIL.
#pragma once

#include "parallel.h"
#include "python_texts.h"

namespace guileless {

template <class T>
using Matrix = nb::ndarray<const T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// Hands the array's memory to NumPy.
template <class Element, class T>
nb::object to_numpy(Array<T>&& values, std::initializer_list<size_t> shape) {
    auto held = std::make_unique<Array<T>>(std::move(values));
    if (held->empty()) *held = Array<T>(1);  // NumPy wants an address even then
    nb::capsule owner(held.get(), [](void* p) noexcept { delete static_cast<Array<T>*>(p); });
    return nb::ndarray<nb::numpy, Element>(held.release()->data(), shape, owner).cast();
}

template <class T>
nb::object to_numpy(Array<T>&& values) {
    return to_numpy<T>(std::move(values), {values.size()});
}

template <class Work>
auto without_gil(size_t threads, Work work) {
    nb::gil_scoped_release released;
    return work(Workers{threads, [] {
                            nb::gil_scoped_acquire held;
                            if (PyErr_CheckSignals() != 0) throw nb::python_error();
                        }});
}

}  // namespace guileless
