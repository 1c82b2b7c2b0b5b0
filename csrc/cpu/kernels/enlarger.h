// Bilinear interpolation of a grid of coefficients, at one multiply-add a coefficient a pixel.
#pragma once

#include "../../shared/bilinear.h"
#include "simd.h"

namespace uieplug::ISA {

constexpr Index kStripWidth = 256;  // its coefficients fit the first-level cache
constexpr Index kStripHeight = 16;  // more rows at once would thrash the address cache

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
      : Enlarger(planes, grid_height, grid_width, Place{height, width, 0, 0}, width, scratch) {}

  // For a part of the picture that is `width` pixels wide. Rows and columns count from its corner.
  Enlarger(Index planes, Index grid_height, Index grid_width, Place place, Index width,
           Scratch& scratch)
      : planes_(planes), grid_height_(grid_height), grid_width_(grid_width), place_(place),
        width_(width), spans_(scratch.take<Span>(round_up(width, kStripWidth) / kLanes)) {
    for (Index x = 0; x < round_up(width, kStripWidth); ++x) {
      const Tap tap = bilinear_tap(place.left + min(x, width - 1), place.width, grid_width);
      Span& span = spans_[x / kLanes];
      if (x % kLanes == 0) span.first = tap.low;
      span.cell[x % kLanes] = tap.low - span.first;
      span.share[x % kLanes] = tap.share;
    }
  }

  // Calls paint(y, x, count, coefficients, share) for each run of so many vectors of pixels in rows
  // [begin, end). Rows between the same two grid rows share one stretching of them.
  template <int Vectors = 1, typename Paint>
  __attribute__((flatten)) void paint_rows(const float* grid, Index begin, Index end,
                                           const Paint paint) const {
    constexpr Index kRun = Vectors * kLanes;
    Scratch scratch;
    const Index planes = planes_;
    Coefficient* strip = scratch.take<Coefficient>(kStripWidth / kLanes * planes);
    for (Index top = begin, bottom = begin; top < end; top = bottom) {
      const Tap band = row_tap(top);
      while (bottom < min(end, top + kStripHeight) && row_tap(bottom).low == band.low) ++bottom;
      for (Index left = 0; left < width_; left += kStripWidth) {
        const Index right = min(left + kStripWidth, width_);
        stretch(grid, band, left, round_up(right, kRun), strip);
        for (Index y = top; y < bottom; ++y) {
          const float share = row_tap(y).share;
          const Coefficient* coefficients = strip;
          Index x = left;
          for (; x + kRun <= right; x += kRun, coefficients += Vectors * planes)
            paint(y, x, kRun, coefficients, share);
          if (x < right) paint(y, x, right - x, coefficients, share);
        }
      }
    }
  }

  Tap row_tap(Index y) const { return bilinear_tap(place_.top + y, place_.height, grid_height_); }

  void stretch(const float* grid, Tap band, Index left, Index right, Coefficient* to) const {
    const Index planes = planes_, plane = grid_height_ * grid_width_;
    const Index down = (band.high - band.low) * grid_width_;
    for (Index x = left; x < right; x += kLanes) {
      const Span span = spans_[x / kLanes];
      const auto each_plane = [&](Index cells) {
        const auto along = [&](const float* from) {
          const Floats low = permute(load(from, cells), span.cell);
          return low + span.share * (permute(load(from + 1, cells - 1), span.cell) - low);
        };
        const float* from = grid + band.low * grid_width_ + span.first;
        for (Index i = 0; i < planes; ++i, from += plane) {
          const Floats top = along(from);
          *to++ = {top, along(from + down) - top};
        }
      };
      const Index cells = grid_width_ - span.first;
      cells > kLanes ? each_plane(kLanes + 1) : each_plane(cells);  // the first needs no masks
    }
  }

 private:
  struct Span {
    Ints cell;
    Floats share;
    Index first;
  };

  Index planes_, grid_height_, grid_width_;
  Place place_;
  Index width_;
  Span* spans_;
};

}  // namespace uieplug::ISA
