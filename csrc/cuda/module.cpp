// The `_cuda` module.
#include "../shared/bind.h"

namespace uieplug::cuda {
#define KERNEL(name, ...) void name(Call, __VA_ARGS__);
#include "kernels.inc"
#undef KERNEL

PyMethodDef kernels[] = {
#define KERNEL(name, ...) {#name, bound<name>},
#include "kernels.inc"
    {}};
}  // namespace uieplug::cuda

EXPORTED PyObject* PyInit__cuda() {
  return uieplug::answer([] { return uieplug::new_module("_cuda", uieplug::cuda::kernels); });
}
