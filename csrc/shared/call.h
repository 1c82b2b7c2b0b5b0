// What every kernel is told. Python has checked shapes and types, and owns all tensors.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

namespace uieplug {

using Index = std::int64_t;

// In the order of `ELEMENT_TYPES` in uieplug/runtime/native.py.
enum class Element { f32, f64, f16, bf16, u8, u16 };

struct Call {
  Element element;
  int threads;            // CPU only
  int device;             // CUDA only
  std::uintptr_t stream;  // CUDA only
};

// Where some pixels lie: the size of their whole picture, and their first row and column in it.
struct Place {
  Index height, width, top, left;
};

// A tensor's sizes, or its strides in elements, in torch's order.
struct Dims {
  Index n, c, h, w;
};

// Dense weights in torch's layout: (C, 2C, 1, 3), (C), (C, C, 3, 1), (C).
struct Gate {
  const void *row_weight, *row_bias, *column_weight, *column_bias;
};

// The depthwise pair's filter taps: nine of the 3×3, then twenty-five of the 5×5.
constexpr int kTaps3 = 9, kTaps5 = 25, kPairTaps = kTaps3 + kTaps5;

// A Correction holds a 3×4 matrix a cell, as twelve planes.
constexpr int kCorrectionPlanes = 12;

}  // namespace uieplug
