// Grids of local colour matrices, interpolated and applied in one pass.
#include "correct.h"

namespace uieplug::ISA {

void apply_correction(Call call, const void* pixels, Index height, Index width, const float* grid,
                      Index grid_height, Index grid_width, float strength, float knee, void* out) {
  apply_correction_at(call, pixels, height, width, {height, width, 0, 0}, grid, grid_height,
                      grid_width, strength, knee, out);
}

void apply_correction_at(Call call, const void* pixels, Index height, Index width, Place place,
                         const float* grid, Index grid_height, Index grid_width, float strength,
                         float knee, void* out) {
  constexpr int kVectors = 4;
  Scratch scratch;
  const Enlarger enlarger(kCorrectionPlanes, grid_height, grid_width, place, width, scratch);
  with_sample_type(call, [&](auto zero) {
    using T = decltype(zero);
    const auto paint = [=](Index y, Index x, Index count, const Coefficient* cells, float share) {
      const T* from = static_cast<const T*>(pixels) + (y * width + x) * 3;
      T* to = static_cast<T*>(out) + (y * width + x) * 3;
      prefetch_run<kVectors>(from);
      prefetch_run<kVectors>(to);
      Run<kVectors> before, after;
      load_run(from, count, before);
      transform(before, cells, kCorrectionPlanes, share, kWhite<T>, after);
      settle(before, after, kWhite<T>, strength, knee);
      store_run(to, count, after);
    };
    parallel(call.threads, height, [&](Index begin, Index end) {
      enlarger.paint_rows<kVectors>(grid, begin, end, paint);
    });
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

// Each coefficient's gradient is a product of two planes, gathered down the rows and then across.
void mix_colours_backward(Call call, const float* grad, const float* pictures, Dims size,
                          Index grid_height, Index grid_width, float* grad_grid) {
  const Index terms = size.c + 1, plane = size.h * size.w, pitch = round_up(size.w, kLanes);
  parallel(call.threads, size.n * 3 * terms, [=](Index begin, Index end) {
    Scratch scratch;
    float* rows = scratch.take(grid_height * pitch);
    for (Index job = begin; job < end; ++job) {
      const Index term = job % terms, first_input = (job / terms / 3 * size.c + term) * plane;
      std::memset(rows, 0, grid_height * pitch * sizeof(float));
      for (Index y = 0; y < size.h; ++y) {
        const Tap tap = bilinear_tap(y, size.h, grid_height);
        float *low = rows + tap.low * pitch, *high = rows + tap.high * pitch;
        for (Index x = 0; x < size.w; x += kLanes) {
          Floats product = load(grad + job / terms * plane + y * size.w + x, size.w - x);
          if (term < size.c) product *= load(pictures + first_input + y * size.w + x, size.w - x);
          store(low + x, load(low + x) + (1 - tap.share) * product);
          store(high + x, load(high + x) + tap.share * product);
        }
      }
      float* cells = grad_grid + job * grid_height * grid_width;
      std::memset(cells, 0, grid_height * grid_width * sizeof(float));
      for (Index x = 0; x < size.w; ++x) {
        const Tap tap = bilinear_tap(x, size.w, grid_width);
        for (Index y = 0; y < grid_height; ++y) {
          cells[y * grid_width + tap.low] += (1 - tap.share) * rows[y * pitch + x];
          cells[y * grid_width + tap.high] += tap.share * rows[y * pitch + x];
        }
      }
    }
  });
}

}  // namespace uieplug::ISA
