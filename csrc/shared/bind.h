// Exposes a kernel to Python without a torch header: a tensor crosses as its `data_ptr()`.
#pragma once

#include <pybind11/pybind11.h>

#include <tuple>
#include <type_traits>

#include "call.h"

namespace uieplug {

namespace py = pybind11;

template <typename T>
T unwrap(py::handle value) {
  const auto item = [&](int i) { return py::reinterpret_borrow<py::sequence>(value)[i]; };
  if constexpr (std::is_pointer_v<T>) {
    if (value.is_none()) return nullptr;
    static PyObject* const method = PyUnicode_InternFromString("data_ptr");
    const auto address =
        py::reinterpret_steal<py::object>(PyObject_CallMethodNoArgs(value.ptr(), method));
    if (!address) throw py::error_already_set();
    return reinterpret_cast<T>(address.cast<std::uintptr_t>());
  } else if constexpr (std::is_same_v<T, Call>) {
    return {Element(unwrap<int>(item(0))), unwrap<int>(item(1)), unwrap<int>(item(2)),
            unwrap<std::uintptr_t>(item(3))};
  } else if constexpr (std::is_same_v<T, Dims>) {
    return {unwrap<Index>(item(0)), unwrap<Index>(item(1)), unwrap<Index>(item(2)),
            unwrap<Index>(item(3))};
  } else if constexpr (std::is_same_v<T, Gate>) {
    return {unwrap<void*>(item(0)), unwrap<void*>(item(1)), unwrap<void*>(item(2)),
            unwrap<void*>(item(3))};
  } else {
    return value.cast<T>();
  }
}

template <typename>
using Handle = py::handle;

template <typename... Parameters>
void bind(py::module_& module, const char* name, void (*kernel)(Parameters...)) {
  module.def(name, [kernel](Handle<Parameters>... values) {
    const std::tuple<Parameters...> arguments{unwrap<Parameters>(values)...};
    py::gil_scoped_release unlocked;
    std::apply(kernel, arguments);
  });
}

}  // namespace uieplug
