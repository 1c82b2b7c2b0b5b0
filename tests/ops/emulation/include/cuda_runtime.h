// Runs CUDA kernels on the CPU: blocks one after another, and each thread as a fiber that yields
// at __syncthreads. Threads run in a new random order after every barrier, so a missing barrier
// gives wrong results. This shows that indexing and barriers are right, and nothing about speed.
#pragma once

#include <math.h>
#include <ucontext.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>
#include <vector>

#define __global__
#define __device__
#define __host__
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)

struct dim3 {
  unsigned x, y, z;
  dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration };
using cudaStream_t = void*;
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

inline const char* cudaGetErrorString(cudaError_t) { return "invalid configuration"; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }

namespace emulation {

struct Fiber {
  ucontext_t context;
  std::vector<char> stack = std::vector<char>(64 << 10);
  bool finished;
};

inline std::vector<Fiber> fibers(1024);
inline ucontext_t scheduler;
inline std::function<void()> kernel;
inline std::mt19937 shuffler(1);

// swapcontext would make AddressSanitizer clear the whole stack's shadow at every switch.
__attribute__((noinline)) inline void switch_to(ucontext_t& from, const ucontext_t& to) {
  volatile bool resumed = false;
  getcontext(&from);
  if (resumed) return;
  resumed = true;
  setcontext(&to);
}

inline void run_block() {
  std::vector<unsigned> running(blockDim.x);
  std::iota(running.begin(), running.end(), 0);
  for (const unsigned thread : running) {
    Fiber& fiber = fibers[thread];
    fiber.finished = false;
    getcontext(&fiber.context);
    fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
    fiber.context.uc_link = &scheduler;
    makecontext(&fiber.context, [] { kernel(), fibers[threadIdx.x].finished = true; }, 0);
  }
  while (!running.empty()) {
    std::shuffle(running.begin(), running.end(), shuffler);
    for (const unsigned thread : running) {
      threadIdx = dim3(thread, 0, 0);
      switch_to(scheduler, fibers[thread].context);
    }
    const auto finished = [](unsigned thread) { return fibers[thread].finished; };
    running.erase(std::remove_if(running.begin(), running.end(), finished), running.end());
  }
}

}  // namespace emulation

inline void __syncthreads() {
  emulation::switch_to(emulation::fibers[threadIdx.x].context, emulation::scheduler);
}

template <typename... Parameters>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Parameters... arguments) {
  gridDim = config->gridDim;
  blockDim = config->blockDim;
  if (!gridDim.x || !gridDim.y || gridDim.y > 65535 || !blockDim.x || blockDim.x > 1024)
    return cudaErrorInvalidConfiguration;
  emulation::kernel = [=] { kernel(arguments...); };
  for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y)
    for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) emulation::run_block();
  return cudaSuccess;
}
