// Launching on torch's device and stream, and the element types that kernels take.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "../shared/call.h"

namespace uieplug::cuda {

#define KERNEL(name, ...) void name(Call, __VA_ARGS__);
#include "kernels.inc"
#undef KERNEL

__host__ __device__ inline Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

__device__ inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }

inline void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(std::string("CUDA kernel failed: ") + cudaGetErrorString(status));
}

// Neither allocates nor waits, so it can be captured in a CUDA graph.
template <typename... Parameters, typename... Arguments>
void launch(Call call, void (*kernel)(Parameters...), Index blocks, Index block_rows, int threads,
            Arguments... arguments) {
  if (blocks > 0x7fffffff) throw std::length_error("too much work for one CUDA launch");
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(unsigned(blocks), unsigned(block_rows));
  config.blockDim = dim3(threads);
  config.stream = reinterpret_cast<cudaStream_t>(call.stream);
  int previous;
  check(cudaGetDevice(&previous));
  check(cudaSetDevice(call.device));
  const cudaError_t status = cudaLaunchKernelEx(&config, kernel, Parameters(arguments)...);
  if (previous != call.device) check(cudaSetDevice(previous));
  check(status);
}

// Calls work(T{}) for the call's element type. Sums are float32 for all of them.
template <typename Work>
void with_real_type(Call call, const Work& work) {
  if (call.element == Element::f16) work(__half{});
  else if (call.element == Element::bf16) work(__nv_bfloat16{});
  else work(float{});
}

}  // namespace uieplug::cuda
