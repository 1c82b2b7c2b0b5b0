// The separable ConvGRU: the whole update in four launches, and its gates alone for training.
#include "launch.cuh"

namespace uieplug::cuda {
namespace {

// A block makes 64 pixels × 32 channels of a three-tap convolution, 16 input channels at a time.
// A thread makes 4 pixels × 4 channels of that.
constexpr int kPixels = 64, kOutputs = 32, kInputs = 16, kTaps = 3, kSide = 4;
constexpr int kThreads = kPixels * kOutputs / (kSide * kSide), kDepth = kInputs * kTaps;

enum class Finish { plain, update, reset, blend };

// Every map here has the state's shape. `more`, if not null, is joined behind `input`.
template <typename T>
struct Convolution {
  const T *input, *more, *weight, *bias;
  T* out;
  Finish finish;
};

// One launch runs one or two convolutions: z's and r's go side by side.
template <typename T>
__global__ void __launch_bounds__(kThreads)
    convolve_kernel(Convolution<T> first, Convolution<T> second, const T* h, Dims size,
                    bool upright) {
  __shared__ __align__(16) float inputs[kDepth][kPixels + 4], weights[kDepth][kOutputs + 4];
  __shared__ int neighbours[kPixels];  // bit t: tap t is inside the image
  const unsigned output_tiles = divide_up(size.c, kOutputs);
  const Convolution<T> job = blockIdx.y < output_tiles ? first : second;
  const Index first_output = Index(blockIdx.y % output_tiles) * kOutputs;
  const Index first_pixel = Index(blockIdx.x) * kPixels, pixels = size.n * size.h * size.w;
  const Index depth = job.more ? 2 * size.c : size.c, tap_step = upright ? size.w : 1;

  if (threadIdx.x < kPixels) {
    const Index pixel = first_pixel + threadIdx.x;
    const Index at = upright ? pixel / size.w % size.h : pixel % size.w;
    const Index last = (upright ? size.h : size.w) - 1;
    neighbours[threadIdx.x] = pixel < pixels ? (at > 0) | 2 | (at < last) << 2 : 0;
  }
  __syncthreads();

  const int own_output = threadIdx.x % (kOutputs / kSide) * kSide;
  const int own_pixel = threadIdx.x / (kOutputs / kSide) * kSide;
  float sum[kSide][kSide] = {};

  for (Index first_input = 0; first_input < depth; first_input += kInputs) {
    // Load: both tiles are read along their channels, and stored turned for the product.
    const int lane = threadIdx.x % kInputs;
    const Index channel = first_input + lane;
    const T* source = channel < size.c ? job.input : job.more;
    const Index offset = channel < size.c ? channel : channel - size.c;
#pragma unroll
    for (int p = threadIdx.x / kInputs, i = 0; i < kPixels * kInputs / kThreads;
         ++i, p += kThreads / kInputs)
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) {
        const bool present = channel < depth && (neighbours[p] >> tap & 1);
        const Index pixel = first_pixel + p + (tap - 1) * tap_step;
        inputs[tap * kInputs + lane][p] = present ? float(source[pixel * size.c + offset]) : 0.0f;
      }
#pragma unroll
    for (int k = threadIdx.x / kInputs, i = 0; i < kOutputs * kInputs / kThreads;
         ++i, k += kThreads / kInputs)
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) {
        const bool present = channel < depth && first_output + k < size.c;
        const Index at = ((first_output + k) * depth + channel) * kTaps + tap;
        weights[tap * kInputs + lane][k] = present ? float(job.weight[at]) : 0.0f;
      }
    __syncthreads();

#pragma unroll 8
    for (int k = 0; k < kDepth; ++k)
#pragma unroll
      for (int i = 0; i < kSide; ++i)
#pragma unroll
        for (int j = 0; j < kSide; ++j)
          sum[i][j] += inputs[k][own_pixel + i] * weights[k][own_output + j];
    __syncthreads();
  }

  // Finish: the bias and the gate that follows this convolution.
#pragma unroll
  for (int i = 0; i < kSide; ++i)
#pragma unroll
    for (int j = 0; j < kSide; ++j) {
      const Index pixel = first_pixel + own_pixel + i, output = first_output + own_output + j;
      if (pixel >= pixels || output >= size.c) continue;
      const Index at = pixel * size.c + output;
      float value = sum[i][j] + float(job.bias[output]);
      if (job.finish == Finish::update) value = sigmoid(value);
      if (job.finish == Finish::reset) value = sigmoid(value) * float(h[at]);
      if (job.finish == Finish::blend)
        value = float(h[at]) + float(job.out[at]) * (tanhf(value) - float(h[at]));
      job.out[at] = T(value);
    }
}

constexpr int kGateThreads = 256;

__device__ Index own_element() { return Index(blockIdx.x) * kGateThreads + threadIdx.x; }

template <typename T>
__global__ void reset_kernel(Index count, const T* r, const T* h, T* out) {
  const Index i = own_element();
  if (i < count) out[i] = T(sigmoid(float(r[i])) * float(h[i]));
}

template <typename T>
__global__ void reset_backward_kernel(Index count, const T* grad, const T* r, const T* h, T* grad_r,
                                      T* grad_h) {
  const Index i = own_element();
  if (i >= count) return;
  const float gate = sigmoid(float(r[i])), through = float(grad[i]) * gate;
  grad_r[i] = T(through * float(h[i]) * (1 - gate));
  grad_h[i] = T(through);
}

template <typename T>
__global__ void blend_kernel(Index count, const T* z, const T* q, const T* h, T* out) {
  const Index i = own_element();
  if (i < count)
    out[i] = T(float(h[i]) + sigmoid(float(z[i])) * (tanhf(float(q[i])) - float(h[i])));
}

template <typename T>
__global__ void blend_backward_kernel(Index count, const T* grad, const T* z, const T* q,
                                      const T* h, T* grad_z, T* grad_q, T* grad_h) {
  const Index i = own_element();
  if (i >= count) return;
  const float gate = sigmoid(float(z[i])), fresh = tanhf(float(q[i]));
  const float incoming = float(grad[i]), through = incoming * gate;
  grad_z[i] = T(through * (fresh - float(h[i])) * (1 - gate));
  grad_q[i] = T(through * (1 - fresh * fresh));
  grad_h[i] = T(incoming - through);
}

template <typename Kernel, typename... Tensors>
void launch_gate(Call call, Kernel kernel, Index count, Tensors... tensors) {
  launch(call, kernel, divide_up(count, kGateThreads), 1, kGateThreads, count, tensors...);
}

}  // namespace

void gru_update(Call call, const void* h_data, const void* x_data, Dims size, Gate update,
                Gate reset, Gate candidate, void* scratch, void* out_data) {
  with_real_type(call, [&](auto zero) {
    using T = decltype(zero);
    using Job = Convolution<T>;
    const auto typed = [](const void* data) { return static_cast<const T*>(data); };
    const Index pixels = size.n * size.h * size.w, map = pixels * size.c;
    const T *h = typed(h_data), *x = typed(x_data);
    T *rows_a = static_cast<T*>(scratch), *rows_b = rows_a + map, *kept = rows_b + map;
    T* out = static_cast<T*>(out_data);  // holds z until the last launch

    const auto rows = [&](Gate gate, const T* state, T* to) {
      return Job{x, state, typed(gate.row_weight), typed(gate.row_bias), to, Finish::plain};
    };
    const auto columns = [&](Gate gate, const T* from, T* to, Finish finish) {
      return Job{from, nullptr, typed(gate.column_weight), typed(gate.column_bias), to, finish};
    };
    const auto run = [&](bool upright, Job first, Job second = {}) {
      launch(call, convolve_kernel<T>, divide_up(pixels, kPixels),
             divide_up(size.c, kOutputs) * (second.out ? 2 : 1), kThreads, first, second, h, size,
             upright);
    };
    run(false, rows(update, h, rows_a), rows(reset, h, rows_b));
    run(true, columns(update, rows_a, out, Finish::update),
        columns(reset, rows_b, kept, Finish::reset));
    run(false, rows(candidate, kept, rows_a));
    run(true, columns(candidate, rows_a, out, Finish::blend));
  });
}

void gru_reset(Call call, const void* r, const void* h, Index count, void* out) {
  with_real_type(call, [&](auto zero) {
    launch_gate(call, reset_kernel<decltype(zero)>, count, r, h, out);
  });
}

void gru_reset_backward(Call call, const void* grad, const void* r, const void* h, Index count,
                        void* grad_r, void* grad_h) {
  with_real_type(call, [&](auto zero) {
    launch_gate(call, reset_backward_kernel<decltype(zero)>, count, grad, r, h, grad_r, grad_h);
  });
}

void gru_blend(Call call, const void* z, const void* q, const void* h, Index count, void* out) {
  with_real_type(call, [&](auto zero) {
    launch_gate(call, blend_kernel<decltype(zero)>, count, z, q, h, out);
  });
}

void gru_blend_backward(Call call, const void* grad, const void* z, const void* q, const void* h,
                        Index count, void* grad_z, void* grad_q, void* grad_h) {
  with_real_type(call, [&](auto zero) {
    launch_gate(call, blend_backward_kernel<decltype(zero)>, count, grad, z, q, h, grad_z, grad_q,
                grad_h);
  });
}

}  // namespace uieplug::cuda
