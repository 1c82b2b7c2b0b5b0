// Applies a Correction. A block takes 16 rows of 128 pixels; a thread walks down one column and
// keeps the matrices of the grid rows above and below it in registers.
#include <type_traits>

#include "../shared/bilinear.h"
#include "../shared/roll_off.h"
#include "launch.cuh"

namespace uieplug::cuda {
namespace {

constexpr int kTileHeight = 16, kTileWidth = 128;

template <typename T>
__global__ void __launch_bounds__(kTileWidth)
    apply_kernel(const T* __restrict__ pixels, Index height, Index width,
                 const float* __restrict__ grid, Index grid_height, Index grid_width,
                 float strength, float knee, T* __restrict__ out) {
  constexpr bool kWhole = std::is_integral_v<T>;
  constexpr float kWhite = !kWhole ? 1.0f : sizeof(T) == 1 ? 255.0f : 65535.0f;
  __shared__ T tile[kTileHeight][3 * kTileWidth];
  const unsigned across = divide_up(width, kTileWidth);
  const Index top = Index(blockIdx.x / across) * kTileHeight;
  const Index left = Index(blockIdx.x % across) * kTileWidth;
  const int rows = height - top < kTileHeight ? int(height - top) : kTileHeight;
  const int columns = width - left < kTileWidth ? int(width - left) : kTileWidth;
  const Index corner = (top * width + left) * 3;

  // Load: threads take consecutive samples, whatever their channel.
  for (int i = threadIdx.x; i < 3 * columns; i += kTileWidth)
#pragma unroll
    for (int y = 0; y < kTileHeight; ++y)
      if (y < rows) tile[y][i] = pixels[corner + y * width * 3 + i];
  __syncthreads();

  if (int(threadIdx.x) < columns) {
    const Tap column = bilinear_tap(left + threadIdx.x, width, grid_width);
    const auto along = [&](int plane, Index row) {
      const float* cells = grid + (plane * grid_height + row) * grid_width;
      return cells[column.low] + column.share * (cells[column.high] - cells[column.low]);
    };
    float above[kCorrectionPlanes], rise[kCorrectionPlanes];
    Index band = -1;
    for (int y = 0; y < rows; ++y) {
      const Tap row = bilinear_tap(top + y, height, grid_height);
      if (row.low != band) {
        band = row.low;
#pragma unroll
        for (int plane = 0; plane < kCorrectionPlanes; ++plane) {
          above[plane] = along(plane, row.low);
          rise[plane] = along(plane, row.high) - above[plane];
        }
      }
      T* pixel = &tile[y][3 * threadIdx.x];
      const float in[] = {float(pixel[0]), float(pixel[1]), float(pixel[2]), kWhite};
#pragma unroll
      for (int c = 0; c < 3; ++c) {
        float value = in[c];
#pragma unroll
        for (int i = 0; i < 4; ++i)
          value += (above[4 * c + i] + row.share * rise[4 * c + i]) * in[i];
        value = roll_off(in[c], value, kWhite, knee * kWhite);
        pixel[c] = T(in[c] + strength * (value - in[c]) + (kWhole ? 0.5f : 0.0f));
      }
    }
  }
  __syncthreads();

  for (int i = threadIdx.x; i < 3 * columns; i += kTileWidth)
#pragma unroll
    for (int y = 0; y < kTileHeight; ++y)
      if (y < rows) out[corner + y * width * 3 + i] = tile[y][i];
}

}  // namespace

void apply_correction(Call call, const void* pixels, Index height, Index width, const float* grid,
                      Index grid_height, Index grid_width, float strength, float knee, void* out) {
  const auto run = [&](auto zero) {
    launch(call, apply_kernel<decltype(zero)>,
           divide_up(height, kTileHeight) * divide_up(width, kTileWidth), 1, kTileWidth, pixels,
           height, width, grid, grid_height, grid_width, strength, knee, out);
  };
  if (call.element == Element::u8) run(std::uint8_t{});
  else if (call.element == Element::u16) run(std::uint16_t{});
  else with_real_type(call, run);
}

}  // namespace uieplug::cuda
