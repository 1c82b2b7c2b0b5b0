// Exposes a kernel to Python without a torch header: an array crosses as its address.
#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <vector>

#include "call.h"
#include "python_abi.h"

namespace uieplug {

// Python has set its own exception already.
struct PythonError {};

struct Release {
  void operator()(PyObject* object) const { Py_DecRef(object); }
};
using Owned = std::unique_ptr<PyObject, Release>;

inline Owned own(PyObject* made) { return made ? Owned(made) : throw PythonError(); }

template <typename T>
T checked(T result) {
  return PyErr_Occurred() ? throw PythonError() : result;
}

inline Owned none() {
  Py_IncRef(&_Py_NoneStruct);
  return Owned(&_Py_NoneStruct);
}

// Gives Python what `work` returns, or what it throws.
template <typename Work>
PyObject* answer(const Work& work) {
  try {
    return work().release();
  } catch (const PythonError&) {
  } catch (const std::bad_alloc& error) {
    PyErr_SetString(PyExc_MemoryError, error.what());
  } catch (const std::logic_error& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

inline void expect_arguments(Py_ssize_t given, Py_ssize_t wanted) {
  if (given != wanted) throw std::invalid_argument("the wrong number of arguments");
}

struct WithoutGil {
  void* const state = PyEval_SaveThread();
  ~WithoutGil() { PyEval_RestoreThread(state); }
};

inline void* address_of(PyObject* array) {
  if (array == &_Py_NoneStruct) return nullptr;
  if (PyObject_CheckBuffer(array)) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, kPyBufStrides)) throw PythonError();
    void* const start = view.start;
    PyBuffer_Release(&view);
    return start;
  }
  static PyObject* const method = PyUnicode_InternFromString("data_ptr");
  return checked(PyLong_AsVoidPtr(own(PyObject_CallMethodObjArgs(array, method, nullptr)).get()));
}

template <typename T>
T unwrap(PyObject* value);

template <typename T>
T item(PyObject* values, int index) {
  return unwrap<T>(own(PySequence_GetItem(values, index)).get());
}

template <typename T>
T unwrap(PyObject* value) {
  if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(address_of(value));
  } else if constexpr (std::is_same_v<T, Call>) {
    return {Element(item<int>(value, 0)), item<int>(value, 1), item<int>(value, 2),
            item<std::uintptr_t>(value, 3)};
  } else if constexpr (std::is_same_v<T, Dims> || std::is_same_v<T, Place>) {
    return {item<Index>(value, 0), item<Index>(value, 1), item<Index>(value, 2),
            item<Index>(value, 3)};
  } else if constexpr (std::is_same_v<T, Gate>) {
    return {item<void*>(value, 0), item<void*>(value, 1), item<void*>(value, 2),
            item<void*>(value, 3)};
  } else if constexpr (std::is_floating_point_v<T>) {
    return checked(PyFloat_AsDouble(value));
  } else {
    const long long number = checked(PyLong_AsLongLong(value));
    if (static_cast<long long>(T(number)) != number) throw std::out_of_range("too large a number");
    return T(number);
  }
}

// While this is set, a kernel's call is put by here, and not made.
inline thread_local std::vector<std::function<void()>>* recording = nullptr;

template <typename... Parameters>
PyObject* call_from_python(void (*kernel)(Parameters...), PyObject* const* values,
                           Py_ssize_t count) {
  return answer([&] {
    expect_arguments(count, sizeof...(Parameters));
    const std::tuple<Parameters...> arguments{unwrap<Parameters>(*values++)...};
    if (recording) {
      recording->push_back([=] { std::apply(kernel, arguments); });
    } else {
      const WithoutGil unlocked;
      std::apply(kernel, arguments);
    }
    return none();
  });
}

template <auto kernel>
PyObject* bound(PyObject*, PyObject* const* values, Py_ssize_t count) {
  return call_from_python(kernel, values, count);
}

// `functions` ends with an empty entry.
static Owned new_module(const char* name, PyMethodDef* functions) {
  static PyModuleDef definition{{1, nullptr}, nullptr, 0, nullptr, name, nullptr, -1, functions};
  return own(PyModule_Create2(&definition, kPythonAbiVersion));
}

}  // namespace uieplug
