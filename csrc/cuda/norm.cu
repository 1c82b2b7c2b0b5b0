// Instance norm with PReLU, on channels-last maps. Each direction is three launches: sums over
// parts of each image, their totals, and the result. With no atomics, every run gives the same bits.
#include "packs.cuh"

namespace uieplug::cuda {
namespace {

// A block that adds up takes 8 packs or channels across, and 32 pixels or parts at a time.
constexpr int kLanes = 8, kRows = kPackThreads / kLanes;
constexpr int kSlots = 3;  // sums that a part has room for

// Leaves the block's totals with the threads of its first row.
template <int Count>
__device__ void add_up_rows(float (&sums)[Count]) {
  __shared__ float shares[Count][kPackThreads];
#pragma unroll
  for (int i = 0; i < Count; ++i) shares[i][threadIdx.x] = sums[i];
  __syncthreads();
  if (threadIdx.x >= kLanes) return;
#pragma unroll 4
  for (int row = 1; row < kRows; ++row)
#pragma unroll
    for (int i = 0; i < Count; ++i) sums[i] += shares[i][row * kLanes + threadIdx.x];
}

// A thread's pack of channels in one part of an image. The parts take runs of 32 pixels in turn.
template <typename P>
struct Part {
  Index n, pixels, first, step;
  int packs, pack;

  __device__ Part(Dims size, unsigned parts)
      : n(blockIdx.x / parts),
        pixels(size.h * size.w),
        first(blockIdx.x % parts * kRows + threadIdx.x / kLanes),
        step(parts * kRows),
        packs(int(size.c / P::kWidth)),
        pack(blockIdx.y * kLanes + threadIdx.x % kLanes) {}

  __device__ Index at(Index pixel) const { return (n * pixels + pixel) * packs + pack; }

  // `sums` has each slot's pack in turn.
  template <int Count>
  __device__ void store(float (&sums)[Count], Dims size, float* partial_sums) const {
    add_up_rows(sums);
    if (threadIdx.x >= kLanes || pack >= packs) return;
    float* own = partial_sums + Index(blockIdx.x) * kSlots * size.c + pack * P::kWidth;
#pragma unroll
    for (int i = 0; i < Count; ++i) own[i / P::kWidth * size.c + i % P::kWidth] = sums[i];
  }
};

__device__ Index own_channel() { return Index(blockIdx.y) * kLanes + threadIdx.x % kLanes; }

// Whether this thread ends up with its channel's totals, for image blockIdx.x.
template <int Count>
__device__ bool add_up_parts(const float* partial_sums, Dims size, int parts,
                             float (&sums)[Count]) {
  const Index channel = own_channel();
  for (int part = threadIdx.x / kLanes; part < parts && channel < size.c; part += kRows)
#pragma unroll
    for (int i = 0; i < Count; ++i)
      sums[i] += partial_sums[((Index(blockIdx.x) * parts + part) * kSlots + i) * size.c + channel];
  add_up_rows(sums);
  return threadIdx.x < kLanes && channel < size.c;
}

// The sums are of distances from the image's middle pixel, so that the variance does not cancel.
__device__ Index middle_pixel(Dims size) { return size.h / 2 * size.w + size.w / 2; }

template <typename P>
__global__ void __launch_bounds__(kPackThreads)
    spread_kernel(Dims size, int parts, const P* __restrict__ x, float* __restrict__ partial_sums) {
  const Part<P> part(size, parts);
  float sums[2 * P::kWidth] = {};
  if (part.pack < part.packs) {
    const P origin = x[part.at(middle_pixel(size))];
#pragma unroll 4
    for (Index pixel = part.first; pixel < part.pixels; pixel += part.step) {
      const P value = x[part.at(pixel)];
#pragma unroll
      for (int i = 0; i < P::kWidth; ++i) {
        const float distance = value[i] - origin[i];
        sums[i] += distance;
        sums[P::kWidth + i] += distance * distance;
      }
    }
  }
  part.store(sums, size, partial_sums);
}

template <typename T>
__global__ void __launch_bounds__(kPackThreads)
    moments_kernel(Dims size, const T* __restrict__ x, const float* __restrict__ partial_sums,
                   int parts, float epsilon, float* __restrict__ moments) {
  float sums[2] = {};
  if (!add_up_parts(partial_sums, size, parts, sums)) return;
  const Index n = blockIdx.x, pixels = size.h * size.w, channel = own_channel();
  const float offset = sums[0] / pixels, variance = sums[1] / pixels - offset * offset;
  float* own = moments + 2 * n * size.c + channel;
  own[0] = float(x[(n * pixels + middle_pixel(size)) * size.c + channel]) + offset;
  own[size.c] = 1 / sqrtf((variance < 0 ? 0.0f : variance) + epsilon);
}

struct Parameters {
  const float *weight, *bias, *slope, *moments;
};

// One channel of one image.
struct Channel {
  float mean, unit, weight, bias, slope;

  __device__ float standard(float x) const { return (x - mean) * unit; }
  __device__ float scaled(float x) const { return standard(x) * weight + bias; }
  __device__ float gain(float x) const { return scaled(x) > 0 ? 1.0f : slope; }
};

template <typename P>
__device__ void load_channels(const Parameters& all, Dims size, const Part<P>& part,
                              Channel (&channels)[P::kWidth]) {
  const float* moments = all.moments + 2 * part.n * size.c;
#pragma unroll
  for (int i = 0, c = part.pack * P::kWidth; i < P::kWidth; ++i, ++c)
    channels[i] = {moments[c], moments[size.c + c], all.weight[c], all.bias[c], all.slope[c]};
}

template <typename P>
__global__ void __launch_bounds__(kPackThreads)
    normalise_kernel(Dims size, int parts, const P* __restrict__ x, Parameters parameters,
                     P* __restrict__ out) {
  const Part<P> part(size, parts);
  if (part.pack >= part.packs) return;
  Channel channels[P::kWidth];
  load_channels(parameters, size, part, channels);
#pragma unroll 4
  for (Index pixel = part.first; pixel < part.pixels; pixel += part.step) {
    P value = x[part.at(pixel)];
#pragma unroll
    for (int i = 0; i < P::kWidth; ++i)
      value.set(i, channels[i].scaled(value[i]) * channels[i].gain(value[i]));
    out[part.at(pixel)] = value;
  }
}

template <typename P>
__global__ void __launch_bounds__(kPackThreads)
    parameter_gradient_kernel(Dims size, int parts, const P* __restrict__ grad,
                              const P* __restrict__ x, Parameters parameters,
                              float* __restrict__ partial_sums) {
  const Part<P> part(size, parts);
  float sums[kSlots * P::kWidth] = {};  // for the weight, the bias and the slope
  if (part.pack < part.packs) {
    Channel channels[P::kWidth];
    load_channels(parameters, size, part, channels);
#pragma unroll 2
    for (Index pixel = part.first; pixel < part.pixels; pixel += part.step) {
      const P incoming = grad[part.at(pixel)], value = x[part.at(pixel)];
#pragma unroll
      for (int i = 0; i < P::kWidth; ++i) {
        const float through = incoming[i] * channels[i].gain(value[i]);
        const float scaled = channels[i].scaled(value[i]);
        sums[i] += through * channels[i].standard(value[i]);
        sums[P::kWidth + i] += through;
        sums[2 * P::kWidth + i] += scaled > 0 ? 0.0f : incoming[i] * scaled;
      }
    }
  }
  part.store(sums, size, partial_sums);
}

__global__ void __launch_bounds__(kPackThreads)
    totals_kernel(Dims size, const float* __restrict__ partial_sums, int parts,
                  float* __restrict__ totals) {
  float sums[kSlots] = {};
  if (!add_up_parts(partial_sums, size, parts, sums)) return;
#pragma unroll
  for (int i = 0; i < kSlots; ++i)
    totals[(Index(blockIdx.x) * kSlots + i) * size.c + own_channel()] = sums[i];
}

template <typename P>
__global__ void __launch_bounds__(kPackThreads)
    input_gradient_kernel(Dims size, int parts, const P* __restrict__ grad, const P* __restrict__ x,
                          Parameters parameters, const float* __restrict__ totals,
                          P* __restrict__ grad_x) {
  const Part<P> part(size, parts);
  if (part.pack >= part.packs) return;
  Channel channels[P::kWidth];
  load_channels(parameters, size, part, channels);
  float along[P::kWidth], level[P::kWidth];  // what the deviation and the mean absorb
  const float* sums = totals + part.n * kSlots * size.c + part.pack * P::kWidth;
#pragma unroll
  for (int i = 0; i < P::kWidth; ++i) {
    along[i] = sums[i] / part.pixels;
    level[i] = sums[size.c + i] / part.pixels;
  }
#pragma unroll 2
  for (Index pixel = part.first; pixel < part.pixels; pixel += part.step) {
    const P incoming = grad[part.at(pixel)];
    P value = x[part.at(pixel)];
#pragma unroll
    for (int i = 0; i < P::kWidth; ++i) {
      const Channel& channel = channels[i];
      const float absorbed = level[i] + along[i] * channel.standard(value[i]);
      const float through = incoming[i] * channel.gain(value[i]);
      value.set(i, channel.weight * channel.unit * (through - absorbed));
    }
    grad_x[part.at(pixel)] = value;
  }
}

template <typename P, typename Kernel, typename... Arguments>
void launch_on_parts(Call call, Kernel kernel, Dims size, Index parts, Arguments... arguments) {
  launch(call, kernel, size.n * parts, divide_up(size.c, kLanes * P::kWidth), kPackThreads, size,
         parts, arguments...);
}

}  // namespace

void norm_prelu(Call call, const void* x, Dims size, const float* weight, const float* bias,
                const float* slope, float epsilon, float* moments, void* out, float* partial_sums,
                Index parts) {
  const Parameters parameters{weight, bias, slope, moments};
  with_packs(call, size.c, {x, out}, [&](auto pack) {
    using P = decltype(pack);
    launch_on_parts<P>(call, spread_kernel<P>, size, parts, x, partial_sums);
    launch(call, moments_kernel<typename P::Value>, size.n, divide_up(size.c, kLanes), kPackThreads,
           size, x, partial_sums, parts, epsilon, moments);
    launch_on_parts<P>(call, normalise_kernel<P>, size, parts, x, parameters, out);
  });
}

void norm_prelu_backward(Call call, const void* grad, const void* x, Dims size, const float* weight,
                         const float* bias, const float* slope, const float* moments, float* sums,
                         void* grad_x, float* partial_sums, Index parts) {
  const Parameters parameters{weight, bias, slope, moments};
  with_packs(call, size.c, {grad, x, grad_x}, [&](auto pack) {
    using P = decltype(pack);
    launch_on_parts<P>(call, parameter_gradient_kernel<P>, size, parts, grad, x, parameters,
                       partial_sums);
    launch(call, totals_kernel, size.n, divide_up(size.c, kLanes), kPackThreads, size, partial_sums,
           parts, sums);
    launch_on_parts<P>(call, input_gradient_kernel<P>, size, parts, grad, x, parameters, sums,
                       grad_x);
  });
}

}  // namespace uieplug::cuda
