// KFSA's 3×3 and 5×5 depthwise filters: fused with the 1×1, or alone before cuDNN's 1×1.
// A block takes a tile of 8×16 pixels, 16 channels at a time. A thread takes one of those
// channels and a strip of 8 pixels, so neighbouring threads touch neighbouring memory.
#include "launch.cuh"

namespace uieplug::cuda {
namespace {

constexpr int kTileHeight = 8, kTileWidth = 16, kLanes = 16, kStrip = 8, kRadius = 2;
constexpr int kStrips = kTileHeight * kTileWidth / kStrip, kThreads = kStrips * kLanes;
constexpr int kHaloHeight = kTileHeight + 2 * kRadius, kHaloWidth = kTileWidth + 2 * kRadius;
constexpr int kTapsAtOnce = 12;  // whose gradients shared memory has room to add up

// The spare column puts a warp's two rows in different banks.
using Halo = float[kHaloHeight][kHaloWidth + 1][kLanes];
using Filters = float[kLanes][kPairTaps];

__host__ __device__ Index tile_count(Dims size) {
  return size.n * divide_up(size.h, kTileHeight) * divide_up(size.w, kTileWidth);
}

__host__ __device__ Dims channels_last(Dims size, Index step) {
  return {size.h * size.w * step, 1, size.w * step, step};
}

// This thread's place in one tile.
struct Place {
  int lane, strip, row, column;
  Index n, top, left;
  Index pixel;  // the strip's first, counted through the batch
  int count;    // how many of the strip's pixels are in the image

  __device__ Place(unsigned tile, Dims size) {
    const unsigned across = divide_up(size.w, kTileWidth), down = divide_up(size.h, kTileHeight);
    lane = threadIdx.x % kLanes;
    strip = threadIdx.x / kLanes;
    row = strip % kTileHeight;
    column = strip / kTileHeight * kStrip;
    n = tile / across / down;
    top = Index(tile / across % down) * kTileHeight;
    left = Index(tile % across) * kTileWidth;
    pixel = (n * size.h + top + row) * size.w + left + column;
    const Index room = top + row < size.h ? size.w - left - column : 0;
    count = room < kStrip ? int(room) : kStrip;
  }
};

// Loads the tile and its border for this thread's channel; zeros outside the image.
template <typename T>
__device__ void load_halo(const T* x, Dims size, Dims stride, const Place& place, Index channel,
                          Halo& halo) {
  const T* plane = x + place.n * stride.n + channel * stride.c;
#pragma unroll 5
  for (int i = place.strip; i < kHaloHeight * kHaloWidth; i += kStrips) {
    const int row = i / kHaloWidth, column = i % kHaloWidth;
    const Index y = place.top + row - kRadius, at = place.left + column - kRadius;
    const bool inside = channel < size.c && y >= 0 && y < size.h && at >= 0 && at < size.w;
    halo[row][column][place.lane] = inside ? float(plane[y * stride.h + at * stride.w]) : 0.0f;
  }
}

// Loads 16 channels' filters in memory's order. Read where they lie, a lane's would be a cache
// line from the next one's, and that would cost more than all the rest.
template <typename T>
__device__ void load_filters(const T* w3, const T* w5, Index first, Index channels,
                             Filters& filters) {
  const auto load = [&](const T* weights, int taps, int place) {
    for (int i = threadIdx.x; i < kLanes * taps; i += kThreads)
      if (first + i / taps < channels)
        filters[i / taps][place + i % taps] = float(weights[first * taps + i]);
  };
  load(w3, kTaps3, 0);
  load(w5, kTaps5, kTaps3);
}

// Adds one channel's filter response along the strip; Turned gives the backward pass.
template <int Size, bool Turned>
__device__ void filter_strip(const Halo& halo, const Place& place, const Filters& filters,
                             float (&sum)[kStrip]) {
  constexpr int margin = kRadius - Size / 2, taps = Size * Size, first = Size == 3 ? 0 : kTaps3;
#pragma unroll
  for (int dy = 0; dy < Size; ++dy) {
    float value[kStrip + Size - 1];
#pragma unroll
    for (int i = 0; i < kStrip + Size - 1; ++i)
      value[i] = halo[place.row + margin + dy][place.column + margin + i][place.lane];
#pragma unroll
    for (int dx = 0; dx < Size; ++dx) {
      const int tap = dy * Size + dx;
      const float weight = filters[place.lane][first + (Turned ? taps - 1 - tap : tap)];
#pragma unroll
      for (int i = 0; i < kStrip; ++i) sum[i] += weight * value[i + dx];
    }
  }
}

template <typename T>
__device__ void store_strip(const float (&sum)[kStrip], const Place& place, Index step, T* out) {
#pragma unroll
  for (int i = 0; i < kStrip; ++i)
    if (i < place.count) out[(place.pixel + i) * step] = T(sum[i]);
}

// Each thread makes Groups output channels, 16 apart, for its strip.
template <typename T, int Groups>
__global__ void __launch_bounds__(kThreads)
    fuse_kernel(const T* __restrict__ x, Dims size, Dims stride, const T* __restrict__ w3,
                const T* __restrict__ w5, const T* __restrict__ w1, const T* __restrict__ bias,
                Index outputs, T* __restrict__ out) {
  __shared__ Halo halo;
  __shared__ Filters filters;
  __shared__ __align__(16) float responses[2 * kLanes][kStrips * kStrip + 4];
  __shared__ float mixer[2 * kLanes][Groups * kLanes + 1];
  const Place place(blockIdx.x, size);
  const Index first_output = Index(blockIdx.y) * Groups * kLanes;
  float sum[Groups][kStrip] = {};

  for (Index first = 0; first < size.c; first += kLanes) {
    // Load: the input tile, these 16 channels' filters, and their 32 responses' 1×1 weights.
    const Index channel = first + place.lane;
    load_halo(x, size, stride, place, channel, halo);
    load_filters(w3, w5, first, size.c, filters);
    for (int i = place.strip; i < 2 * Groups * kLanes; i += kStrips) {
      const int half = i % 2, k = i / 2;
      const Index output = first_output + k;
      const bool present = channel < size.c && output < outputs;
      mixer[half * kLanes + place.lane][k] =
          present ? float(w1[(2 * output + half) * size.c + channel]) : 0.0f;
    }
    __syncthreads();

    // Filter: the responses go to shared memory and no further.
    float small[kStrip] = {}, large[kStrip] = {};
    if (channel < size.c) {
      filter_strip<3, false>(halo, place, filters, small);
      filter_strip<5, false>(halo, place, filters, large);
    }
#pragma unroll
    for (int i = 0; i < kStrip; ++i) {
      responses[place.lane][place.strip * kStrip + i] = small[i];
      responses[kLanes + place.lane][place.strip * kStrip + i] = large[i];
    }
    __syncthreads();

    // Mix: the lane now stands for an output channel.
#pragma unroll 8
    for (int input = 0; input < 2 * kLanes; ++input)
#pragma unroll
      for (int group = 0; group < Groups; ++group) {
        const float weight = mixer[input][group * kLanes + place.lane];
#pragma unroll
        for (int i = 0; i < kStrip; ++i)
          sum[group][i] += weight * responses[input][place.strip * kStrip + i];
      }
    __syncthreads();
  }

#pragma unroll
  for (int group = 0; group < Groups; ++group) {
    const Index output = first_output + group * kLanes + place.lane;
    if (output >= outputs) continue;
#pragma unroll
    for (int i = 0; i < kStrip; ++i) {
      const float value = sum[group][i] + float(bias[output]);
      sum[group][i] = value < 0 ? 0.0f : value;
    }
    store_strip(sum[group], place, outputs, out + output);
  }
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 3)
    pair_kernel(const T* __restrict__ x, Dims size, const T* __restrict__ w3,
                const T* __restrict__ w5, T* __restrict__ out) {
  __shared__ Halo halo;
  __shared__ Filters filters;
  const Place place(blockIdx.x, size);
  const Index channel = Index(blockIdx.y) * kLanes + place.lane;
  load_halo(x, size, channels_last(size, size.c), place, channel, halo);
  load_filters(w3, w5, channel - place.lane, size.c, filters);
  __syncthreads();
  if (channel >= size.c) return;
  float small[kStrip] = {}, large[kStrip] = {};
  filter_strip<3, false>(halo, place, filters, small);
  filter_strip<5, false>(halo, place, filters, large);
  store_strip(small, place, 2 * size.c, out + channel);
  store_strip(large, place, 2 * size.c, out + size.c + channel);
}

// A tap's gradient pairs each input with the output gradient that the turned filter reads there,
// so the same two halos serve both gradients.
template <int Size>
__device__ void add_filter_gradient(const Halo& grad, const Place& place,
                                    const float (&input)[kStrip], float* sums) {
  constexpr int margin = kRadius - Size / 2;
#pragma unroll
  for (int tap = 0; tap < Size * Size; ++tap)
#pragma unroll
    for (int i = 0; i < kStrip; ++i)
      sums[Size * Size - 1 - tap] +=
          input[i] *
          grad[place.row + margin + tap / Size][place.column + margin + tap % Size + i][place.lane];
}

template <typename T>
__global__ void __launch_bounds__(kThreads, 1)
    pair_backward_kernel(const T* __restrict__ grad, const T* __restrict__ x, Dims size,
                         const T* __restrict__ w3, const T* __restrict__ w5,
                         T* __restrict__ grad_x, float* __restrict__ partial_sums) {
  __shared__ Halo grad3, grad5;
  __shared__ Filters filters;
  __shared__ float shares[kTapsAtOnce][kStrips][kLanes];
  const int lane = threadIdx.x % kLanes, strip = threadIdx.x / kLanes;
  const Index channel = Index(blockIdx.y) * kLanes + lane;
  const Dims stride = channels_last(size, 2 * size.c);
  float sums[kPairTaps] = {};
  load_filters(w3, w5, channel - lane, size.c, filters);

  for (Index tile = blockIdx.x; tile < tile_count(size); tile += gridDim.x) {
    const Place place(tile, size);
    load_halo(grad, size, stride, place, channel, grad3);
    load_halo(grad + size.c, size, stride, place, channel, grad5);
    __syncthreads();
    if (channel < size.c) {
      float input[kStrip], sum[kStrip] = {};
#pragma unroll
      for (int i = 0; i < kStrip; ++i)
        input[i] = i < place.count ? float(x[(place.pixel + i) * size.c + channel]) : 0.0f;
      filter_strip<3, true>(grad3, place, filters, sum);
      add_filter_gradient<3>(grad3, place, input, sums);
      filter_strip<5, true>(grad5, place, filters, sum);
      add_filter_gradient<5>(grad5, place, input, sums + kTaps3);
      store_strip(sum, place, size.c, grad_x + channel);
    }
    __syncthreads();
  }

  // Add up the strips' sums, in a fixed order. The strip now stands for a tap.
#pragma unroll
  for (int first = 0; first < kPairTaps; first += kTapsAtOnce) {
#pragma unroll
    for (int i = 0; i < kTapsAtOnce; ++i)
      if (first + i < kPairTaps) shares[i][strip][lane] = sums[first + i];
    __syncthreads();
    if (const int tap = first + strip; strip < kTapsAtOnce && tap < kPairTaps && channel < size.c) {
      float total = 0;
      for (int i = 0; i < kStrips; ++i) total += shares[strip][i][lane];
      partial_sums[(Index(blockIdx.x) * kPairTaps + tap) * size.c + channel] = total;
    }
    __syncthreads();
  }
}

}  // namespace

void kfsa_fuse(Call call, const void* x, Dims size, Dims stride, const void* w3, const void* w5,
               const void* w1, const void* bias, Index outputs, void* out) {
  with_real_type(call, [&](auto zero) {
    using T = decltype(zero);
    const int groups = outputs <= kLanes ? 1 : outputs <= 2 * kLanes ? 2 : 4;
    const auto kernel = groups == 1   ? fuse_kernel<T, 1>
                        : groups == 2 ? fuse_kernel<T, 2>
                                      : fuse_kernel<T, 4>;
    launch(call, kernel, tile_count(size), divide_up(outputs, groups * kLanes), kThreads, x, size,
           stride, w3, w5, w1, bias, outputs, out);
  });
}

void depthwise_pair(Call call, const void* x, Dims size, const void* w3, const void* w5,
                    void* out) {
  with_real_type(call, [&](auto zero) {
    launch(call, pair_kernel<decltype(zero)>, tile_count(size), divide_up(size.c, kLanes), kThreads,
           x, size, w3, w5, out);
  });
}

void depthwise_pair_backward(Call call, const void* grad, const void* x, Dims size, const void* w3,
                             const void* w5, void* grad_x, void* partial_sums, Index parts) {
  with_real_type(call, [&](auto zero) {
    launch(call, pair_backward_kernel<decltype(zero)>, parts, divide_up(size.c, kLanes), kThreads,
           grad, x, size, w3, w5, grad_x, partial_sums);
  });
}

}  // namespace uieplug::cuda
