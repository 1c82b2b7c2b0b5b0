// What follows one of cuDNN's convolutions, in one pass: a bias with an activation, or a gate.
#include "packs.cuh"

namespace uieplug::cuda {
namespace {

// This thread's pack, in a launch that has a thread for each pack of a channels-last map.
template <typename P>
struct Spot {
  Index index, pixel;  // both counted through the batch
  int packs, pack;     // of a pixel
  bool inside;

  __device__ explicit Spot(Dims size) {
    index = Index(blockIdx.x) * kPackThreads + threadIdx.x;
    packs = int(size.c / P::kWidth);
    pixel = index / packs;
    pack = int(index - pixel * packs);
    inside = pixel < size.n * size.h * size.w;
  }

  __device__ int channel(int i) const { return pack * P::kWidth + i; }
};

template <typename P, typename Kernel, typename... Arguments>
void launch_on_packs(Call call, Kernel kernel, Dims size, Arguments... arguments) {
  const Index packs = size.n * size.h * size.w * (size.c / P::kWidth);
  launch(call, kernel, divide_up(packs, kPackThreads), 1, kPackThreads, size, arguments...);
}

// In the order of `ACTIVATIONS` in uieplug/runtime/native.py.
enum class Activation { none, relu, silu, tanh, sigmoid };

__device__ float activated(float x, Activation activation) {
  switch (activation) {
    case Activation::relu: return x < 0 ? 0.0f : x;  // NaN goes through
    case Activation::silu: return x * sigmoid(x);
    case Activation::tanh: return tanhf(x);
    case Activation::sigmoid: return sigmoid(x);
    default: return x;
  }
}

template <typename P>
__global__ void __launch_bounds__(kPackThreads)
    bias_activation_kernel(Dims size, const P* __restrict__ x, const P* __restrict__ bias,
                           const P* __restrict__ addend, Activation activation,
                           P* __restrict__ out) {
  const Spot<P> spot(size);
  if (!spot.inside) return;
  P value = x[spot.index], shift{}, added{};
  if (bias) shift = bias[spot.pack];
  if (addend) added = addend[spot.pixel % (size.h * size.w) * spot.packs + spot.pack];
#pragma unroll
  for (int i = 0; i < P::kWidth; ++i)
    value.set(i, activated(value[i] + shift[i] + added[i], activation));
  out[spot.index] = value;
}

// The 3×1 convolution reads zeros beyond the image, so there the 1×3's bias is missing too.
struct GateBiases {
  enum Which { update, reset, candidate };
  const float* biases;
  Index channels;
  bool has_above, has_below;

  __device__ GateBiases(const float* biases, Dims size, Index pixel)
      : biases(biases), channels(size.c) {
    const Index row = pixel / size.w % size.h;
    has_above = row > 0;
    has_below = row < size.h - 1;
  }

  __device__ float of(Which gate, int channel) const {
    const float* rows = biases + 3 * gate * channels + channel;
    return (has_above ? rows[0] : 0.0f) + rows[channels] + (has_below ? rows[2 * channels] : 0.0f);
  }
};

template <typename P>
__global__ void __launch_bounds__(kPackThreads)
    reset_joined_kernel(Dims size, const P* __restrict__ zr, const P* __restrict__ h,
                        const float* __restrict__ biases, P* __restrict__ joined) {
  const Spot<P> spot(size);
  if (!spot.inside) return;
  const GateBiases bias(biases, size, spot.pixel);
  const Index second_half = (2 * spot.pixel + 1) * spot.packs + spot.pack;
  const P r = zr[second_half];
  P state = h[spot.index];
#pragma unroll
  for (int i = 0; i < P::kWidth; ++i)
    state.set(i, sigmoid(r[i] + bias.of(GateBiases::reset, spot.channel(i))) * state[i]);
  joined[second_half] = state;
}

template <typename P>
__global__ void __launch_bounds__(kPackThreads)
    blend_joined_kernel(Dims size, const P* __restrict__ zr, const P* __restrict__ q,
                        const P* __restrict__ h, const float* __restrict__ biases,
                        P* __restrict__ out) {
  const Spot<P> spot(size);
  if (!spot.inside) return;
  const GateBiases bias(biases, size, spot.pixel);
  const P z = zr[2 * spot.pixel * spot.packs + spot.pack], candidate = q[spot.index];
  P state = h[spot.index];
#pragma unroll
  for (int i = 0; i < P::kWidth; ++i) {
    const float gate = sigmoid(z[i] + bias.of(GateBiases::update, spot.channel(i)));
    const float fresh = tanhf(candidate[i] + bias.of(GateBiases::candidate, spot.channel(i)));
    state.set(i, state[i] + gate * (fresh - state[i]));
  }
  out[spot.index] = state;
}

}  // namespace

void bias_activation(Call call, const void* x, Dims size, const void* bias, const void* addend,
                     int activation, void* out) {
  with_packs(call, size.c, {x, bias, addend, out}, [&](auto pack) {
    using P = decltype(pack);
    launch_on_packs<P>(call, bias_activation_kernel<P>, size, x, bias, addend, activation, out);
  });
}

void gru_reset_joined(Call call, const void* zr, const void* h, Dims size, const float* biases,
                      void* joined) {
  with_packs(call, size.c, {zr, h, joined}, [&](auto pack) {
    using P = decltype(pack);
    launch_on_packs<P>(call, reset_joined_kernel<P>, size, zr, h, biases, joined);
  });
}

void gru_blend_joined(Call call, const void* zr, const void* q, const void* h, Dims size,
                      const float* biases, void* out) {
  with_packs(call, size.c, {zr, q, h, out}, [&](auto pack) {
    using P = decltype(pack);
    launch_on_packs<P>(call, blend_joined_kernel<P>, size, zr, q, h, biases, out);
  });
}

}  // namespace uieplug::cuda
