// Grids of local colour matrices, interpolated and applied in one pass.
#include "enlarger.h"
#include "pixels.h"

namespace uieplug::ISA {
namespace {

template <typename T>
INLINE void correct(const T* from, const Coefficient* matrix, float share, float strength, T* to) {
  Floats in[3], out[3];
  load_rgb(from, in);
  UNROLL for (int c = 0; c < 3; ++c, matrix += 4) {
    Floats value = in[c] + kWhite<T> * matrix[3].at(share);
    UNROLL for (int i = 0; i < 3; ++i) value += matrix[i].at(share) * in[i];
    Floats low{}, high = splat(kWhite<T>);
    if (sizeof(T) == 4) low = min(low, in[c]), high = max(high, in[c]);
    out[c] = in[c] + strength * (min(max(value, low), high) - in[c]);
  }
  store_rgb(to, out);
}

}  // namespace

void apply_correction(Call call, const void* pixels, Index height, Index width, const float* grid,
                      Index grid_height, Index grid_width, float strength, void* out) {
  Scratch scratch;
  const Enlarger enlarger(kCorrectionPlanes, grid_height, grid_width, height, width, scratch);
  with_sample_type(call, [&](auto zero) {
    using T = decltype(zero);
    const auto paint = [=](Index y, Index x, Index count, const Coefficient* matrix, float share) {
      const T* from = static_cast<const T*>(pixels) + (y * width + x) * 3;
      T* to = static_cast<T*>(out) + (y * width + x) * 3;
      // A strip is too short for the processor to see where it leads.
      __builtin_prefetch(from + 3 * kStripWidth, 0, 2);
      __builtin_prefetch(to + 3 * kStripWidth, 1, 2);
      if (count >= kLanes) return correct(from, matrix, share, strength, to);
      T last[3 * kLanes] = {};
      std::memcpy(last, from, 3 * count * sizeof(T));
      correct(last, matrix, share, strength, last);
      std::memcpy(to, last, 3 * count * sizeof(T));
    };
    parallel(call.threads, height,
             [&](Index begin, Index end) { enlarger.paint_rows(grid, begin, end, paint); });
  });
}

void mix_colours(Call call, const float* pictures, Dims size, const float* grid, Index grid_height,
                 Index grid_width, float* out) {
  const Index terms = size.c + 1, plane = size.h * size.w;
  Scratch scratch;
  const Enlarger enlarger(3 * terms, grid_height, grid_width, size.h, size.w, scratch);
  for (Index n = 0; n < size.n; ++n) {
    const auto paint = [=](Index y, Index x, Index count, const Coefficient* matrix, float share) {
      const Index at = y * size.w + x;
      Floats sum[3];
      UNROLL for (int c = 0; c < 3; ++c) sum[c] = matrix[c * terms + size.c].at(share);
      for (Index i = 0; i < size.c; ++i) {
        const Floats in = load(pictures + (n * size.c + i) * plane + at, count);
        UNROLL for (int c = 0; c < 3; ++c) sum[c] += matrix[c * terms + i].at(share) * in;
      }
      UNROLL for (int c = 0; c < 3; ++c) store(out + (n * 3 + c) * plane + at, sum[c], count);
    };
    parallel(call.threads, size.h, [&](Index begin, Index end) {
      enlarger.paint_rows(grid + n * 3 * terms * grid_height * grid_width, begin, end, paint);
    });
  }
}

}  // namespace uieplug::ISA
