// Three-tap convolutions by the one-dimensional Winograd transform F(4, 3): six products give
// four outputs, which halves the multiplications. A 3×3 filter is three such rows.
#pragma once

#include "matmul.h"

namespace uieplug::ISA {

constexpr int kTileOutputs = 4, kTileInputs = 6;

// Some channels of a channels-last map whose pixels are `step` values apart.
struct Source {
  const float* data;
  Index channels, step;
};

struct Filter {
  enum Shape { row, column, square } shape;  // 1×3, 3×1, 3×3
  const float* packed;
  const float* bias;  // may be null
  Index outputs;
};

INLINE Index winograd_size(Index outputs, Index inputs, Index rows) {
  return kTileInputs * rows * inputs * padded(outputs);
}

// Tiles run along a line; a line is an image row, or a column for a 3×1 filter.
struct Block {
  Index origin;                // the image's first pixel
  Index length, pixel_step;    // along a line
  Index all_lines, line_step;  // across lines
  Index first_tile, tiles, first_line, lines;
};

// The six products of each of the block's tiles, as [6][line][tile][padded outputs].
const float* winograd_products(const Block& block, Source a, Source b, const Filter& filter,
                               Scratch& scratch);

// Convolves a and b, joined, and calls emit(pixel, channel, values, channels left) on the result.
template <typename Emit>
void convolve(int threads, Dims size, Source a, Source b, const Filter& filter, const Emit& emit) {
  const bool upright = filter.shape == Filter::column;
  const Index length = upright ? size.h : size.w, lines = upright ? size.w : size.h;
  const Index tiles = divide_up(length, kTileOutputs);
  // Blocks stay in the cache, and reach far in the direction in which memory is contiguous.
  const Index block_tiles = min<Index>(tiles, upright ? 2 : filter.shape == Filter::row ? 16 : 8);
  const Index along = divide_up(tiles, block_tiles);
  const Index block_lines =
      min(2 * kRowBatch / block_tiles, divide_up(lines, divide_up(threads, size.n * along)));
  const Index across = divide_up(lines, block_lines), step = padded(filter.outputs);

  parallel(threads, size.n * across * along, [&](Index begin, Index end) {
    for (Index job = begin; job < end; ++job) {
      const Index first_tile = job % along * block_tiles;
      const Index first_line = job / along % across * block_lines;
      const Block block{job / along / across * size.h * size.w,
                        length, upright ? size.w : 1,
                        lines, upright ? 1 : size.w,
                        first_tile, min(block_tiles, tiles - first_tile),
                        first_line, min(block_lines, lines - first_line)};
      Scratch scratch;
      const float* products = winograd_products(block, a, b, filter, scratch);
      const Index plane = block.lines * block.tiles * step + kColumnMultiple;

      for (Index line = 0; line < block.lines; ++line)
        for (Index tile = 0; tile < block.tiles; ++tile, products += step) {
          const Index start = (first_tile + tile) * kTileOutputs;
          const Index pixel =
              block.origin + (first_line + line) * block.line_step + start * block.pixel_step;
          for (Index c = 0; c < filter.outputs; c += kLanes) {
            const Index left = filter.outputs - c;
            const Floats bias = filter.bias ? load(filter.bias + c, left) : Floats{};
            Floats m[kTileInputs];
            UNROLL for (int i = 0; i < kTileInputs; ++i) m[i] = load(products + i * plane + c);
            const Floats sum1 = m[1] + m[2] + bias, gap1 = m[1] - m[2] + bias;
            const Floats sum2 = m[3] + m[4], gap2 = m[3] - m[4];
            const Floats result[] = {m[0] + sum1 + sum2, gap1 + 2 * gap2, sum1 + 4 * sum2,
                                     gap1 + 8 * gap2 + m[5]};
            UNROLL for (int i = 0; i < kTileOutputs; ++i)
              if (start + i < length) emit(pixel + i * block.pixel_step, c, result[i], left);
          }
        }
    }
  });
}

}  // namespace uieplug::ISA
