// A grid of coefficients over the whole picture, as one more input of `Graph::map`.
#pragma once

#include "enlarger.h"
#include "rows.h"

namespace uieplug::ISA {

// The grid's planes at one vector of pixels.
struct Cells {
  const Coefficient* planes;
  float share;
  INLINE Floats operator[](int plane) const { return planes[plane].at(share); }
};

class LaidGrid {
 public:
  // `grid` holds a Place, the grid's height and width, and then its planes.
  LaidGrid(Graph& graph, Plane like, Index planes, const float* grid)
      : values_(grid + 6), planes_(planes), width_(round_up(like.node->width, kLanes)),
        enlarger_(planes, grid[4], grid[5], place_of(grid, like.node->level), like.node->width, graph.scratch()),
        row_(graph.scratch().take<Coefficient>(width_ / kLanes * planes)),
        band_(graph.scratch().take<Index>(1)) {
    *band_ = -1;
  }

  friend Node::Input input_of(const LaidGrid&) { return {}; }

  // Rows between the same two grid rows share one stretching of them.
  friend auto reader(const LaidGrid& grid, Index y) {
    const Tap tap = grid.enlarger_.row_tap(y);
    if (*grid.band_ != tap.low) grid.enlarger_.stretch(grid.values_, tap, 0, grid.width_, grid.row_);
    *grid.band_ = tap.low;
    return [row = grid.row_, planes = grid.planes_, share = tap.share](std::size_t x) {
      return Cells{row + x / kLanes * planes, share};
    };
  }

 private:
  static Place place_of(const float* grid, int level) {
    const auto scaled = [&](int i) { return divide_up(Index(grid[i]), 1 << level); };
    return {scaled(0), scaled(1), scaled(2), scaled(3)};
  }

  const float* values_;
  Index planes_, width_;
  Enlarger enlarger_;
  Coefficient* row_;
  Index* band_;
};

}  // namespace uieplug::ISA
