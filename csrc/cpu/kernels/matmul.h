// The matrix product under every dense convolution and attention.
#pragma once

#include "simd.h"

namespace uieplug::ISA {

// Packed matrices have a multiple of this many columns, on every instruction set.
constexpr Index kColumnMultiple = 16;
INLINE Index padded(Index columns) { return round_up(columns, kColumnMultiple); }

// Rows a caller should multiply at a time: a multiple of every register tile's height.
constexpr Index kRowBatch = 48;

// A packed matrix is cut into panels of whole vectors, each stored densely, row after row.
INLINE Index panel_width(Index columns) {
  if (kRegisters == 32 && padded(columns) % (4 * kLanes) == 0) return 4 * kLanes;
  return padded(columns) % (2 * kLanes) == 0 ? 2 * kLanes : kLanes;
}

// Where (row, column) of a matrix of `depth` rows goes.
INLINE Index packed_at(Index row, Index column, Index depth, Index panel) {
  return (column / panel * depth + row) * panel + column % panel;
}

// Packs the matrix whose entry (row, column) is `from[row * row_step + column * column_step]`.
// One of the two steps is 1.
void pack(const float* from, Index depth, Index columns, Index row_step, Index column_step,
          float* packed);

// The left factor. Each row is `runs` stretches of `run` values, `run_step` apart.
struct Rows {
  const float* data;
  Index count, step, run, runs = 1, run_step = 0;
};

// Writes `padded(columns)` values for each row, `out_step` apart. A bias has as many.
void multiply(const Rows& rows, const float* packed, Index columns, float* out, Index out_step,
              const float* bias = nullptr, bool relu = false);

// A whole linear layer on at most kRowBatch rows; `out` and `addend` have `columns` values a row.
void linear(const Rows& rows, const float* packed, const float* bias, const float* addend,
            Index columns, Activation activation, float* out);

}  // namespace uieplug::ISA
