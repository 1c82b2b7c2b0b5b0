// The `_cpu` module: one submodule of kernels for each instruction set that this processor has.
#include "../shared/bind.h"

#ifdef __x86_64__
#include "processor.h"
#endif
#ifdef _OPENMP
#include <omp.h>
#endif

#define KERNEL(name, ...) void name(Call, __VA_ARGS__);
namespace uieplug::base {
#include "kernels.inc"
}
namespace uieplug::avx2 {
#include "kernels.inc"
}
namespace uieplug::avx512 {
#include "kernels.inc"
}
#undef KERNEL

namespace uieplug {
namespace {

// Kernel calls that are put by, to be made again and again with no Python between them.
struct Calls {
  std::vector<std::function<void()>> list;
  std::vector<Owned> owners;  // of the memory that the calls point into
};

Calls* calls_in(PyObject* capsule) {
  void* const calls = PyCapsule_GetPointer(capsule, "Calls");
  return calls ? static_cast<Calls*>(calls) : throw PythonError();
}

PyObject* new_calls(PyObject*, PyObject* const*, Py_ssize_t) {
  const auto destroy = [](PyObject* capsule) { delete calls_in(capsule); };
  return answer([&] { return own(PyCapsule_New(new Calls, "Calls", destroy)); });
}

// Takes the calls, a kernel, and a tuple of its arguments.
PyObject* add_call(PyObject*, PyObject* const* values, Py_ssize_t count) {
  return answer([&] {
    expect_arguments(count, 3);
    Calls* const calls = calls_in(values[0]);
    Py_IncRef(values[2]);
    calls->owners.push_back(Owned(values[2]));
    recording = &calls->list;
    PyObject* const result = PyObject_CallObject(values[1], values[2]);
    recording = nullptr;
    return own(result);
  });
}

PyObject* run_calls(PyObject*, PyObject* const* values, Py_ssize_t count) {
  return answer([&] {
    expect_arguments(count, 1);
    const Calls* const calls = calls_in(values[0]);
    {
      const WithoutGil unlocked;
      for (const auto& call : calls->list) call();
    }
    return none();
  });
}

#ifdef _OPENMP
void end_idle_threads() { omp_pause_resource_all(omp_pause_soft); }
#endif

PyMethodDef functions[] = {{"new_calls", new_calls},
                           {"add_call", add_call},
                           {"run_calls", run_calls},
#ifdef _OPENMP
                           {"end_idle_threads", bound<end_idle_threads>},
#endif
                           {}};

// Fastest first.
Owned instruction_sets() {
  Owned sets = own(PyDict_New());
  const auto add = [&](const char* name, PyMethodDef* kernels) {
    const Owned module = own(PyModule_New(name));
    checked(PyModule_AddFunctions(module.get(), kernels));
    checked(PyDict_SetItemString(sets.get(), name, module.get()));
  };
#ifdef __x86_64__
  static PyMethodDef avx512_kernels[] = {
#define KERNEL(name, ...) {#name, bound<avx512::name>},
#include "kernels.inc"
#undef KERNEL
      {}};
  static PyMethodDef avx2_kernels[] = {
#define KERNEL(name, ...) {#name, bound<avx2::name>},
#include "kernels.inc"
#undef KERNEL
      {}};
  const Processor processor;
  if (processor.has_avx512) add("avx512", avx512_kernels);
  if (processor.has_avx2) add("avx2", avx2_kernels);
#endif
  static PyMethodDef base_kernels[] = {
#define KERNEL(name, ...) {#name, bound<base::name>},
#include "kernels.inc"
#undef KERNEL
      {}};
  add("base", base_kernels);
  return sets;
}

}  // namespace
}  // namespace uieplug

EXPORTED PyObject* PyInit__cpu() {
  using namespace uieplug;
  return answer([] {
    Owned module = new_module("_cpu", functions);
    checked(PyModule_AddObjectRef(module.get(), "instruction_sets", instruction_sets().get()));
    return module;
  });
}
