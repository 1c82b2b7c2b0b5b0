// Exposes a kernel to Python without a torch header: an array crosses as its address.
#pragma once

#include <pybind11/pybind11.h>

#include <functional>
#include <tuple>
#include <type_traits>
#include <vector>

#include "call.h"

namespace uieplug {

namespace py = pybind11;

template <typename T>
T unwrap(py::handle value) {
  const auto item = [&](int i) { return py::reinterpret_borrow<py::sequence>(value)[i]; };
  if constexpr (std::is_pointer_v<T>) {
    if (value.is_none()) return nullptr;
    if (PyObject_CheckBuffer(value.ptr())) {
      Py_buffer view;
      if (PyObject_GetBuffer(value.ptr(), &view, PyBUF_STRIDES)) throw py::error_already_set();
      void* const start = view.buf;
      PyBuffer_Release(&view);
      return static_cast<T>(start);
    }
    static PyObject* const method = PyUnicode_InternFromString("data_ptr");
    const auto address =
        py::reinterpret_steal<py::object>(PyObject_CallMethodNoArgs(value.ptr(), method));
    if (!address) throw py::error_already_set();
    return reinterpret_cast<T>(address.cast<std::uintptr_t>());
  } else if constexpr (std::is_same_v<T, Call>) {
    return {Element(unwrap<int>(item(0))), unwrap<int>(item(1)), unwrap<int>(item(2)),
            unwrap<std::uintptr_t>(item(3))};
  } else if constexpr (std::is_same_v<T, Dims> || std::is_same_v<T, Place>) {
    return {unwrap<Index>(item(0)), unwrap<Index>(item(1)), unwrap<Index>(item(2)),
            unwrap<Index>(item(3))};
  } else if constexpr (std::is_same_v<T, Gate>) {
    return {unwrap<void*>(item(0)), unwrap<void*>(item(1)), unwrap<void*>(item(2)),
            unwrap<void*>(item(3))};
  } else {
    return value.cast<T>();
  }
}

// Kernel calls that are put by, to be made again and again with no Python between them.
class Calls {
 public:
  static inline thread_local Calls* recording = nullptr;

  void add(py::function kernel, py::tuple arguments) {
    owners_.push_back(arguments);
    struct Stop {
      ~Stop() { recording = nullptr; }
    } stop;
    recording = this;
    kernel(*arguments);
  }

  void record(std::function<void()> call) { calls_.push_back(std::move(call)); }

  void run() const {
    py::gil_scoped_release unlocked;
    for (const auto& call : calls_) call();
  }

 private:
  std::vector<std::function<void()>> calls_;
  std::vector<py::tuple> owners_;  // of the memory that the calls point into
};

template <typename>
using Handle = py::handle;

template <typename... Parameters>
void bind(py::module_& module, const char* name, void (*kernel)(Parameters...)) {
  module.def(name, [kernel](Handle<Parameters>... values) {
    const std::tuple<Parameters...> arguments{unwrap<Parameters>(values)...};
    if (Calls::recording) return Calls::recording->record([=] { std::apply(kernel, arguments); });
    py::gil_scoped_release unlocked;
    std::apply(kernel, arguments);
  });
}

}  // namespace uieplug
