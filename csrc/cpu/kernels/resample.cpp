// Changes of size inside the networks.
#include "../../shared/bilinear.h"
#include "simd.h"

namespace uieplug::ISA {

void resize(Call call, const float* x, Dims size, Index height, Index width, float* out) {
  const Index channels = size.c, pitch = size.w * channels;
  Scratch scratch;
  Tap* columns = scratch.take<Tap>(width);
  for (Index i = 0; i < width; ++i) columns[i] = bilinear_tap(i, width, size.w);

  parallel(call.threads, size.n * height, [=](Index begin, Index end) {
    for (Index line = begin; line < end; ++line) {
      const Tap row = bilinear_tap(line % height, height, size.h);
      const float* image = x + line / height * size.h * pitch;
      for (Index i = 0; i < width; ++i) {
        const Tap column = columns[i];
        for (Index c = 0; c < channels; c += kLanes) {
          const auto across = [&](Index y) {
            const Floats low = load(image + y * pitch + column.low * channels + c, channels - c);
            const Floats high = load(image + y * pitch + column.high * channels + c, channels - c);
            return low + column.share * (high - low);
          };
          const Floats top = across(row.low);
          store(out + (line * width + i) * channels + c,
                top + row.share * (across(row.high) - top), channels - c);
        }
      }
    }
  });
}

// 2×2, keeping an odd last row and column.
void max_pool(Call call, const float* x, Dims size, float* out) {
  const Index channels = size.c, height = divide_up(size.h, 2), width = divide_up(size.w, 2);
  parallel(call.threads, size.n * height, [=](Index begin, Index end) {
    for (Index line = begin; line < end; ++line)
      for (Index i = 0; i < width; ++i) {
        const Index y = line % height * 2;
        const float* corner = x + ((line / height * size.h + y) * size.w + 2 * i) * channels;
        const Index right = 2 * i + 1 < size.w ? channels : 0;
        const Index down = y + 1 < size.h ? size.w * channels : 0;
        for (Index c = 0; c < channels; c += kLanes) {
          const auto at = [&](Index offset) { return load(corner + offset + c, channels - c); };
          store(out + (line * width + i) * channels + c,
                max(max(at(0), at(right)), max(at(down), at(down + right))), channels - c);
        }
      }
  });
}

// Cells at the right and bottom edges may be cut short. Sums are taken about the first row,
// then about the mean, so that the small variance of a flat cell is not lost to rounding.
void cell_statistics(Call call, const float* picture, Dims size, Index cell, float* means,
                     float* variances, float* minima) {
  const Index height = divide_up(size.h, cell), width = divide_up(size.w, cell);
  parallel(call.threads, size.n * size.c * height, [=](Index begin, Index end) {
    Scratch scratch;
    const Index pitch = round_up(size.w, kLanes);
    float *middles = scratch.take(3 * pitch), *spreads = middles + pitch, *lows = spreads + pitch;
    for (Index line = begin; line < end; ++line) {
      const Index top = line % height * cell, rows = min(cell, size.h - top);
      const float* from = picture + (line / height * size.h + top) * size.w;
      const float per_row = 1.0f / rows;
      for (Index x = 0; x < size.w; x += kLanes) {
        const Floats first = load(from + x, size.w - x);
        Floats sum{}, squares{}, low = first;
        for (Index y = 1; y < rows; ++y) {
          const Floats value = load(from + y * size.w + x, size.w - x), step = value - first;
          sum += step, squares += step * step, low = min(low, value);
        }
        store(middles + x, first + sum * per_row);
        store(spreads + x, (squares - sum * sum * per_row) * per_row);
        store(lows + x, low);
      }
      // With the usual cell known to the compiler, these loops are unrolled.
      const auto reduce = [&](Index i, auto count) {
        const Index left = i * cell;
        float mean = 0, variance = 0, low = lows[left];
        for (Index x = left; x < left + count; ++x) mean += middles[x], low = min(low, lows[x]);
        mean *= 1.0f / count;
        for (Index x = left; x < left + count; ++x)
          variance += spreads[x] + (middles[x] - mean) * (middles[x] - mean);
        means[line * width + i] = mean;
        variances[line * width + i] = variance * (1.0f / count);
        minima[line * width + i] = low;
      };
      for (Index i = 0; i < width; ++i) {
        const Index count = min(cell, size.w - i * cell);
        count == 8 ? reduce(i, std::integral_constant<Index, 8>{}) : reduce(i, count);
      }
    }
  });
}

}  // namespace uieplug::ISA
