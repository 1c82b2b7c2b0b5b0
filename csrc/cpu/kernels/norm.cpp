// Instance norm and PReLU, in two passes over a channels-last map.
#include "simd.h"

namespace uieplug::ISA {
namespace {

// Sums are made in float32 over a chunk of pixels, and in float64 over the chunks.
// The chunks do not depend on the thread count, so neither does the result.
constexpr Index kChunk = 256;

// Calls work(job, image, channel, first value, end) for each vector of channels in each chunk.
template <typename Work>
void for_chunks(Call call, Dims size, const Work& work) {
  const Index pixels = size.h * size.w, chunks = divide_up(pixels, kChunk);
  parallel(call.threads, size.n * chunks, [&](Index begin, Index end) {
    for (Index job = begin; job < end; ++job) {
      const Index n = job / chunks, first = job % chunks * kChunk;
      for (Index c = 0; c < size.c; c += kLanes)
        work(job, n, c, (n * pixels + first) * size.c + c,
             (n * pixels + min(first + kChunk, pixels)) * size.c);
    }
  });
}

// The sum over image n's chunks of `partial`, which is [chunk][terms][channel].
INLINE double total(const float* partial, Dims size, Index terms, Index n, Index term, Index c) {
  const Index chunks = divide_up(size.h * size.w, kChunk);
  double sum = 0;
  for (Index job = n * chunks; job < (n + 1) * chunks; ++job)
    sum += partial[(job * terms + term) * size.c + c];
  return sum;
}

// One vector of channels of one image.
struct Norm {
  Floats mean, inverse_deviation, weight, bias, slope;

  Norm(const float* moments, const float* weights, const float* biases, const float* slopes,
       Index channels, Index n, Index c)
      : mean(load(moments + 2 * n * channels + c, channels - c)),
        inverse_deviation(load(moments + (2 * n + 1) * channels + c, channels - c)),
        weight(load(weights + c, channels - c)),
        bias(load(biases + c, channels - c)),
        slope(load(slopes + c, channels - c)) {}

  Floats standardise(Floats x) const { return (x - mean) * inverse_deviation; }
  Floats affine(Floats standard) const { return standard * weight + bias; }
  Floats leak(Floats y, Floats value) const { return y > 0 ? value : value * slope; }
};

}  // namespace

void norm_prelu(Call call, const float* x, Dims size, const float* weight, const float* bias,
                const float* slope, float epsilon, float* moments, float* out) {
  const Index pixels = size.h * size.w, channels = size.c;
  // Squares are taken about the central pixel: in a flat map they would otherwise cancel.
  const auto pivot = [&](Index n) {
    return x + (n * pixels + size.h / 2 * size.w + size.w / 2) * channels;
  };
  Scratch scratch;
  float* partial = scratch.take(size.n * divide_up(pixels, kChunk) * 2 * channels);
  for_chunks(call, size, [&](Index job, Index n, Index c, Index first, Index end) {
    const Index left = channels - c;
    const Floats centre = load(pivot(n) + c, left);
    Floats sum{}, squares{};
    for (Index at = first; at < end; at += channels) {
      const Floats value = load(x + at, left) - centre;
      sum += value;
      squares += value * value;
    }
    store(partial + 2 * job * channels + c, sum, left);
    store(partial + (2 * job + 1) * channels + c, squares, left);
  });

  for (Index n = 0; n < size.n; ++n)
    for (Index c = 0; c < channels; ++c) {
      const double mean = total(partial, size, 2, n, 0, c) / pixels;
      const double variance = total(partial, size, 2, n, 1, c) / pixels - mean * mean;
      moments[2 * n * channels + c] = mean + pivot(n)[c];
      moments[(2 * n + 1) * channels + c] = 1 / __builtin_sqrt(max(0.0, variance) + epsilon);
    }

  for_chunks(call, size, [=](Index, Index n, Index c, Index first, Index end) {
    const Norm norm(moments, weight, bias, slope, channels, n, c);
    for (Index at = first; at < end; at += channels) {
      const Floats y = norm.affine(norm.standardise(load(x + at, channels - c)));
      store(out + at, norm.leak(y, y), channels - c);
    }
  });
}

void norm_prelu_backward(Call call, const float* grad, const float* x, Dims size,
                         const float* weight, const float* bias, const float* slope,
                         const float* moments, float* sums, float* grad_x) {
  const Index pixels = size.h * size.w, channels = size.c;
  Scratch scratch;
  float* partial = scratch.take(size.n * divide_up(pixels, kChunk) * 3 * channels);
  for_chunks(call, size, [=](Index job, Index n, Index c, Index first, Index end) {
    const Norm norm(moments, weight, bias, slope, channels, n, c);
    const Index left = channels - c;
    Floats sum[3] = {};
    for (Index at = first; at < end; at += channels) {
      const Floats standard = norm.standardise(load(x + at, left)), y = norm.affine(standard);
      const Floats g = load(grad + at, left), grad_y = norm.leak(y, g);
      sum[0] += grad_y * standard;
      sum[1] += grad_y;
      sum[2] += g * min(Floats{}, y);
    }
    for (int term = 0; term < 3; ++term)
      store(partial + (3 * job + term) * channels + c, sum[term], left);
  });

  for (Index i = 0; i < size.n * 3; ++i)
    for (Index c = 0; c < channels; ++c)
      sums[i * channels + c] = total(partial, size, 3, i / 3, i % 3, c);

  for_chunks(call, size, [=](Index, Index n, Index c, Index first, Index end) {
    const Norm norm(moments, weight, bias, slope, channels, n, c);
    const Index left = channels - c;
    const Floats tilt = load(sums + 3 * n * channels + c, left) / float(pixels);
    const Floats level = load(sums + (3 * n + 1) * channels + c, left) / float(pixels);
    const Floats scale = norm.weight * norm.inverse_deviation;
    for (Index at = first; at < end; at += channels) {
      const Floats standard = norm.standardise(load(x + at, left));
      const Floats grad_y = norm.leak(norm.affine(standard), load(grad + at, left));
      store(grad_x + at, scale * (grad_y - level - standard * tilt), left);
    }
  });
}

}  // namespace uieplug::ISA
