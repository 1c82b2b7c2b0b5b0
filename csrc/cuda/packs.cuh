// Kernels that memory limits: a thread takes a pack of neighbouring channels in one access.
#pragma once

#include <initializer_list>

#include "launch.cuh"

namespace uieplug::cuda {

constexpr int kPackThreads = 256;

template <typename T, int Width>
struct alignas(sizeof(T) * Width) Pack {
  using Value = T;
  static constexpr int kWidth = Width;
  T values[Width];

  __device__ float operator[](int i) const { return float(values[i]); }
  __device__ void set(int i, float value) { values[i] = T(value); }
};

// Calls work(Pack{}), with packs of four if the channels and every map's address allow that.
template <typename Work>
void with_packs(Call call, Index channels, std::initializer_list<const void*> maps,
                const Work& work) {
  with_real_type(call, [&](auto zero) {
    using T = decltype(zero);
    bool fits = channels % 4 == 0;
    for (const void* map : maps)
      fits &= reinterpret_cast<std::uintptr_t>(map) % (4 * sizeof(T)) == 0;
    if (fits) work(Pack<T, 4>{});
    else work(Pack<T, 1>{});
  });
}

}  // namespace uieplug::cuda
