#include "winograd.h"

namespace uieplug::ISA {
namespace {

// Transforms one tile of one source. Stores whole vectors, so may run past its channels.
INLINE void transform_tile(const Block& block, Source source, Index line, Index tile, float* to,
                           Index plane) {
  const Index start = tile * kTileOutputs - 1;
  const Index first_pixel = block.origin + line * block.line_step + start * block.pixel_step;
  const bool on_image = line >= 0 && line < block.all_lines;
  const bool inside = on_image && start >= 0 && start + kTileInputs <= block.length;
  for (Index c = 0; c < source.channels; c += kLanes) {
    const Index at = first_pixel * source.step + c, step = block.pixel_step * source.step;
    Floats d[kTileInputs];
    if (inside && c + kLanes <= source.channels) {
      UNROLL for (int i = 0; i < kTileInputs; ++i) d[i] = load(source.data + at + i * step);
    } else {
      UNROLL for (int i = 0; i < kTileInputs; ++i) {
        const bool present = on_image && start + i >= 0 && start + i < block.length;
        d[i] = present ? load(source.data + (at + i * step), source.channels - c) : Floats{};
      }
    }
    const Floats even1 = d[4] - 4 * d[2], odd1 = d[3] - 4 * d[1];
    const Floats even2 = d[4] - d[2], odd2 = 2 * (d[3] - d[1]);
    const Floats result[] = {4 * d[0] - 5 * d[2] + d[4], even1 + odd1, even1 - odd1,
                             even2 + odd2,               even2 - odd2, 4 * d[1] - 5 * d[3] + d[5]};
    UNROLL for (int i = 0; i < kTileInputs; ++i) store(to + i * plane + c, result[i]);
  }
}

}  // namespace

const float* winograd_products(const Block& block, Source a, Source b, const Filter& filter,
                               Scratch& scratch) {
  const Index halo = filter.shape == Filter::square, rows = 1 + 2 * halo;
  const Index inputs = a.channels + b.channels, step = padded(filter.outputs);
  // The slack takes overruns, and keeps the six planes out of each other's cache sets.
  const Index in_plane = (block.lines + 2 * halo) * block.tiles * inputs + kColumnMultiple;
  const Index out_plane = block.lines * block.tiles * step + kColumnMultiple;
  float* transformed = scratch.take(kTileInputs * in_plane);
  float* products = scratch.take(kTileInputs * out_plane);

  float* to = transformed;
  for (Index line = block.first_line - halo; line < block.first_line + block.lines + halo; ++line)
    for (Index tile = block.first_tile; tile < block.first_tile + block.tiles; ++tile) {
      transform_tile(block, a, line, tile, to, in_plane);
      transform_tile(block, b, line, tile, to + a.channels, in_plane);
      to += inputs;
    }

  for (Index i = 0; i < kTileInputs; ++i) {
    const Rows tiles{transformed + i * in_plane, block.lines * block.tiles, inputs, inputs, rows,
                     block.tiles * inputs};
    multiply(tiles, filter.packed + i * rows * inputs * step, filter.outputs,
             products + i * out_plane, step);
  }
  return products;
}

// `weight` is (outputs, inputs, rows, 3).
void pack_winograd(Call, const float* weight, Index outputs, Index inputs, Index rows,
                   float* packed) {
  const Index depth = rows * inputs, panel = panel_width(outputs), plane = depth * padded(outputs);
  for (Index first = 0; first < padded(outputs); first += kLanes) {
    float* column = packed + packed_at(0, first, depth, panel);
    const Index lanes = min<Index>(kLanes, outputs - first);
    for (Index input = 0; input < inputs; ++input)
      for (Index row = 0; row < rows; ++row) {
        Floats g[3];
        UNROLL for (int tap = 0; tap < 3; ++tap)
          UNROLL for (int lane = 0; lane < kLanes; ++lane) {
            const Index at = (((first + lane) * inputs + input) * rows + row) * 3 + tap;
            g[tap][lane] = lane < lanes ? weight[at] : 0;
          }
        const Floats even1 = (g[0] + g[2]) * (-1.0f / 6), odd1 = g[1] * (-1.0f / 6);
        const Floats even2 = g[0] * (1.0f / 24) + g[2] * (1.0f / 6), odd2 = g[1] * (1.0f / 12);
        const Floats result[] = {g[0] * 0.25f, even1 + odd1, even1 - odd1,
                                 even2 + odd2, even2 - odd2, g[2]};
        UNROLL for (int i = 0; i < kTileInputs; ++i)
          store(column + i * plane + (row * inputs + input) * panel, result[i]);
      }
  }
}

}  // namespace uieplug::ISA
