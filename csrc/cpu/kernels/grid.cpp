// Grids of local colour matrices, interpolated and applied in one pass.
#include "../../shared/bilinear.h"
#include "pixels.h"

namespace uieplug::ISA {
namespace {

constexpr Index kStripWidth = 256;  // its coefficients fit the first-level cache

// One coefficient for a vector of pixels: its value on a grid row, and its change to the next.
struct Coefficient {
  Floats top, rise;
  Floats at(float share) const { return top + share * rise; }
};

// Stretches a grid to a picture at least as large, so that a vector of pixels spans at most a
// vector of cells and can be filled by permutation.
class Enlarger {
 public:
  Enlarger(Index planes, Index grid_height, Index grid_width, Index height, Index width,
           Scratch& scratch)
      : planes_(planes), grid_height_(grid_height), grid_width_(grid_width), height_(height),
        width_(width), spans_(scratch.take<Span>(divide_up(width, kLanes))) {
    for (Index x = 0; x < round_up(width, kLanes); ++x) {
      const Tap tap = bilinear_tap(min(x, width - 1), width, grid_width);
      Span& span = spans_[x / kLanes];
      if (x % kLanes == 0) span.first = tap.low;
      span.cell[x % kLanes] = tap.low - span.first;
      span.share[x % kLanes] = tap.share;
    }
  }

  // Calls paint(y, x, count, coefficients, share) for each vector of pixels in rows [begin, end).
  // Rows between the same two grid rows share one stretching of them.
  template <typename Paint>
  void paint_rows(const float* grid, Index begin, Index end, const Paint& paint) const {
    Scratch scratch;
    Coefficient* strip = scratch.take<Coefficient>(kStripWidth / kLanes * planes_);
    for (Index top = begin, bottom = begin; top < end; top = bottom) {
      const Tap band = row_tap(top);
      while (bottom < end && row_tap(bottom).low == band.low) ++bottom;
      for (Index left = 0; left < width_; left += kStripWidth) {
        const Index right = min(left + kStripWidth, width_);
        stretch(grid, band, left, right, strip);
        for (Index y = top; y < bottom; ++y) {
          const float share = row_tap(y).share;
          const Coefficient* coefficients = strip;
          for (Index x = left; x < right; x += kLanes, coefficients += planes_)
            paint(y, x, right - x, coefficients, share);
        }
      }
    }
  }

 private:
  struct Span {
    Ints cell;
    Floats share;
    Index first;
  };

  Tap row_tap(Index y) const { return bilinear_tap(y, height_, grid_height_); }

  void stretch(const float* grid, Tap band, Index left, Index right, Coefficient* to) const {
    for (Index x = left; x < right; x += kLanes) {
      const Span span = spans_[x / kLanes];
      const Index cells = grid_width_ - span.first;
      const auto along = [&](Index row) {
        const float* from = grid + row * grid_width_ + span.first;
        const Floats low = permute(load(from, cells), span.cell);
        return low + span.share * (permute(load(from + 1, cells - 1), span.cell) - low);
      };
      for (Index plane = 0; plane < planes_; ++plane) {
        const Floats top = along(plane * grid_height_ + band.low);
        *to++ = {top, along(plane * grid_height_ + band.high) - top};
      }
    }
  }

  Index planes_, grid_height_, grid_width_, height_, width_;
  Span* spans_;
};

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
