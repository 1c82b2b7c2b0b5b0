// Bicubic resampling along slanted lines, which straightens a picture.
// Places are whole numbers of 2^-32 pixels, so any part is sampled exactly as it is in the whole.
#include "pixels.h"

namespace uieplug::ISA {
namespace {

constexpr int kTaps = 4, kFractionBits = 32;
using Words = Vector<std::uint32_t>;

// Catmull-Rom's, for each lane's place on one axis.
INLINE void weigh(Index first, Index step, Floats (&weights)[kTaps]) {
  const Words fractions = Words(kLane) * std::uint32_t(step) + std::uint32_t(first);
  const Floats t = __builtin_convertvector(Ints(fractions >> 8), Floats) * 0x1p-24f, u = 1 - t;
  weights[0] = -0.5f * t * u * u;
  weights[1] = 1 + t * t * (1.5f * t - 2.5f);
  weights[2] = 1 + u * u * (1.5f * u - 2.5f);
  weights[3] = -0.5f * u * t * t;
}

// The 4×4 pixels around each lane's place. A row of them is a whole number of 32-bit words, and
// is fetched as those: a word holds up to four samples.
template <typename T, int Channels>
struct Neighbours {
  static constexpr int kWords = Channels * sizeof(T), kInWord = 4 / sizeof(T);
  alignas(kVectorBytes) std::uint32_t words[kTaps][kWords][kLanes];

  INLINE void put(int lane, int row, const T* samples) {
    UNROLL for (int i = 0; i < kWords; ++i)
      std::memcpy(&words[row][i][lane], samples + i * kInWord, 4);
  }

  INLINE void fetch(const T* pixels, Dims size, Index step, Index x, Index y, Index dx, Index dy) {
    const auto first_tap = [](Index place) { return (place >> kFractionBits) - 1; };
    const auto is_inside = [&](Index from, Index by, Index side) {
      const Index a = first_tap(from), b = first_tap(from + (kLanes - 1) * by);
      return min(a, b) >= 0 && max(a, b) + kTaps <= side;
    };
    if (is_inside(x, dx, size.w) && is_inside(y, dy, size.h)) {
      for (int lane = 0; lane < kLanes; ++lane, x += dx, y += dy) {
        const T* corner = pixels + first_tap(y) * step + first_tap(x) * Channels;
        UNROLL for (int row = 0; row < kTaps; ++row) put(lane, row, corner + row * step);
      }
      return;
    }
    for (int lane = 0; lane < kLanes; ++lane, x += dx, y += dy) {  // the edge is repeated
      for (int row = 0; row < kTaps; ++row) {
        const T* line = pixels + clamp<Index>(first_tap(y) + row, 0, size.h - 1) * step;
        T samples[kTaps][Channels];
        for (int i = 0; i < kTaps; ++i) {
          const Index column = clamp<Index>(first_tap(x) + i, 0, size.w - 1);
          std::memcpy(samples[i], line + column * Channels, sizeof samples[i]);
        }
        put(lane, row, reinterpret_cast<const T*>(samples));
      }
    }
  }

  INLINE Floats at(int row, int column, int channel) const {
    const int sample = column * Channels + channel;
    const Words word = load(words[row][sample / kInWord]);
    if constexpr (sizeof(T) == 4) return Floats(word);
    const Words own = word >> (sample % kInWord * 8 * sizeof(T)) & std::uint32_t(kWhite<T>);
    return __builtin_convertvector(Ints(own), Floats);
  }

  // Floats have no black or white to stop an overshoot, so they stay within their neighbours.
  INLINE Floats blend(int channel, const Floats* across, const Floats* down, float peak) const {
    Floats total{}, low{}, high = splat(peak);
    if constexpr (sizeof(T) == 4) low = high = at(0, 0, channel);
    UNROLL for (int row = 0; row < kTaps; ++row) {
      Floats line{};
      UNROLL for (int column = 0; column < kTaps; ++column) {
        const Floats sample = at(row, column, channel);
        line += across[column] * sample;
        if constexpr (sizeof(T) == 4) low = min(low, sample), high = max(high, sample);
      }
      total += down[row] * line;
    }
    return clamp(total, low, high);
  }
};

template <typename T, int Channels>
void warp_row(const T* pixels, Dims size, Index step, Index x, Index y, Index dx, Index dy,
              float peak, Index width, T* out) {
  for (Index left = 0; left < width; left += kLanes, x += kLanes * dx, y += kLanes * dy) {
    Neighbours<T, Channels> near;
    near.fetch(pixels, size, step, x, y, dx, dy);
    Floats across[kTaps], down[kTaps], result[Channels];
    weigh(x, dx, across);
    weigh(y, dy, down);
    UNROLL for (int c = 0; c < Channels; ++c) result[c] = near.blend(c, across, down, peak);

    T last[kLanes * Channels];
    T* const to = left + kLanes <= width ? out + left * Channels : last;
    if constexpr (Channels == 3) store_rgb(to, result);
    else store_samples(to, result[0]);
    if (to == last) std::memcpy(out + left * Channels, last, (width - left) * Channels * sizeof(T));
  }
}

}  // namespace

void warp(Call call, const void* pixels, Dims size, Index step, const Index* places, float peak,
          Dims out_size, Index out_step, void* out) {
  with_sample_type(call, [&](auto zero) {
    using T = decltype(zero);
    const auto row = size.c == 3 ? warp_row<T, 3> : warp_row<T, 1>;
    const Index *xs = places, *ys = places + 3;
    parallel(call.threads, out_size.h, [=](Index begin, Index end) {
      for (Index i = begin; i < end; ++i)
        row(static_cast<const T*>(pixels), size, step, xs[2] + i * xs[1], ys[2] + i * ys[1], xs[0],
            ys[0], peak, out_size.w, static_cast<T*>(out) + i * out_step);
    });
  });
}

}  // namespace uieplug::ISA
