// The colour balance; uieplug/ops/balance.py gives its definition.
#include "simd.h"

namespace uieplug::ISA {
namespace {

constexpr Index kChunk = 64 * kLanes;

float mean(const float* plane, Index count) {
  double total = 0;
  for (Index first = 0; first < count; first += kChunk) {
    Floats sum{};
    for (Index i = first; i < min(count, first + kChunk); i += kLanes)
      sum += load(plane + i, count - i);
    total += sum_lanes(sum)[0];
  }
  return total / count;
}

// The `tail` quantile of sign × plane, without sorting. Each lane of each chunk is a group. The
// groups' k-th smallest minimum is no less than the k-th smallest value, so only the few groups
// whose minimum is below it can hold the answer.
float low_quantile(const float* plane, Index count, double tail, float sign) {
  const double position = tail * (count - 1);
  const Index rank = Index(position), next = min(rank + 1, count - 1);
  const Index chunks = count / kChunk, groups = chunks * kLanes;
  Scratch scratch;
  float *minima = scratch.take(groups), *found = scratch.take(count + 1);
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    Floats least = splat(__builtin_inff());
    for (Index i = 0; i < kChunk; i += kLanes)
      least = min(least, sign * load(plane + chunk * kChunk + i));
    store(minima + chunk * kLanes, least);
  }
  std::memcpy(found, minima, groups * sizeof(float));
  const float bound = next < groups ? nth_smallest(found, groups, next) : __builtin_inff();

  Index below = 0;
  const auto collect = [&](Index first, Index end, Index step) {
    for (Index i = first; i < end; i += step) {
      found[below] = sign * plane[i];
      below += sign * plane[i] < bound;
    }
  };
  for (Index group = 0; group < groups; ++group) {
    const Index chunk_start = group / kLanes * kChunk;
    if (minima[group] < bound) collect(chunk_start + group % kLanes, chunk_start + kChunk, kLanes);
  }
  collect(chunks * kChunk, count, 1);

  const auto sorted = [&](Index i) { return i < below ? nth_smallest(found, below, i) : bound; };
  const float low = sorted(rank);
  return low + float(position - rank) * (sorted(next) - low);
}

}  // namespace

void colour_balance(Call call, const float* pictures, Dims size, double tail, float max_gain,
                    float* results) {
  const Index count = size.h * size.w;
  Scratch scratch;
  float *offsets = scratch.take(size.n * 3), *gains = scratch.take(size.n * 3);

  // Lend green, and measure each channel's range.
  parallel(call.threads, size.n * 3, [=](Index begin, Index end) {
    for (Index plane = begin; plane < end; ++plane) {
      const float *own = pictures + plane * count, *green = pictures + (plane / 3 * 3 + 1) * count;
      const float lack = max(0.0f, mean(green, count) - mean(own, count));
      float* lent = results + plane * count;
      for (Index i = 0; i < count; i += kLanes) {
        const Floats value = load(own + i, count - i);
        store(lent + i, value + lack * (1 - value) * load(green + i, count - i), count - i);
      }
      const float low = low_quantile(lent, count, tail, 1),
                  high = -low_quantile(lent, count, tail, -1);
      const float gain = 1 / max(1 / max_gain, high - low), middle = (low + high) / 2;
      gains[plane] = gain;
      offsets[plane] = middle + (high - low) * gain * (0.5f - middle) - middle * gain;
    }
  });

  // Stretch, then take out the purple that this leaves in blue water.
  const Index chunks = divide_up(count, kChunk);
  parallel(call.threads, size.n * chunks, [=](Index begin, Index end) {
    const Floats zero{}, one = splat(1.0f);
    for (Index job = begin; job < end; ++job) {
      const Index plane = job / chunks * 3, first = job % chunks * kChunk;
      for (Index i = first; i < min(count, first + kChunk); i += kLanes) {
        Floats in[3], out[3];
        UNROLL for (int c = 0; c < 3; ++c) {
          const Index at = (plane + c) * count + i;
          in[c] = load(pictures + at, count - i);
          out[c] = clamp(load(results + at, count - i) * gains[plane + c] + offsets[plane + c],
                         zero, one);
        }
        const Floats watery = clamp(12 * (max(in[1], 0.7f * in[2]) - in[0]), zero, one);
        const Floats purple = max(zero, min(out[0], out[2]) - out[1]) * watery;
        out[0] -= 0.7f * purple;
        out[1] += 0.3f * purple;
        UNROLL for (int c = 0; c < 3; ++c)
          store(results + (plane + c) * count + i, out[c], count - i);
      }
    }
  });
}

}  // namespace uieplug::ISA
