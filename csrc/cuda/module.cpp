// The `_cuda` module.
#include "../shared/bind.h"

namespace uieplug::cuda {
#define KERNEL(name, ...) void name(Call, __VA_ARGS__);
#include "../shared/kernels.inc"
#undef KERNEL
}  // namespace uieplug::cuda

PYBIND11_MODULE(_cuda, module) {
#define KERNEL(name, ...) uieplug::bind(module, #name, &uieplug::cuda::name);
#include "../shared/kernels.inc"
}
