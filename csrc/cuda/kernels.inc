// Every CUDA kernel: the shared ones, then those that go round cuDNN's products.

#include "../shared/kernels.inc"

// out = activation(x + bias + addend). `bias`, and `addend`, one image of x's size, may be null.
KERNEL(bias_activation, const void* x, Dims size, const void* bias, const void* addend,
       int activation, void* out)

// The ConvGRU's gates, on convolutions that lack their biases. `zr` has z's channels and then r's.
// `biases` is (3 gates, 3 rows, C): what the row above, the own row and the row below each add.
// The first writes σ(r) ⊙ h over h's half of `joined`, and the second gives the new state.
KERNEL(gru_reset_joined, const void* zr, const void* h, Dims size, const float* biases,
       void* joined)
KERNEL(gru_blend_joined, const void* zr, const void* q, const void* h, Dims size,
       const float* biases, void* out)

// As the CPU's, with room for partial sums: (N, parts, 3, C).
KERNEL(norm_prelu, const void* x, Dims size, const float* weight, const float* bias,
       const float* slope, float epsilon, float* moments, void* out, float* partial_sums,
       Index parts)
KERNEL(norm_prelu_backward, const void* grad, const void* x, Dims size, const float* weight,
       const float* bias, const float* slope, const float* moments, float* sums, void* grad_x,
       float* partial_sums, Index parts)
