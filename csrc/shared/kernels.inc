// The kernels that both the CPU and CUDA have, as KERNEL(name, parameters...).
// Feature maps are dense and channels-last unless their strides are passed.

KERNEL(kfsa_fuse, const void* x, Dims size, Dims stride, const void* w3, const void* w5,
       const void* w1, const void* bias, Index outputs, void* out)

KERNEL(depthwise_pair, const void* x, Dims size, const void* w3, const void* w5, void* out)

// Writes `parts` partial sums of the weights' gradient, (parts, 34, C) in float32 or float64.
// Adding them up afterwards, with no atomics, gives the same bits on every run.
KERNEL(depthwise_pair_backward, const void* grad, const void* x, Dims size, const void* w3,
       const void* w5, void* grad_x, void* partial_sums, Index parts)

// `scratch` holds three maps of h's size.
KERNEL(gru_update, const void* h, const void* x, Dims size, Gate update, Gate reset,
       Gate candidate, void* scratch, void* out)

KERNEL(gru_reset, const void* r, const void* h, Index count, void* out)
KERNEL(gru_reset_backward, const void* grad, const void* r, const void* h, Index count,
       void* grad_r, void* grad_h)
KERNEL(gru_blend, const void* z, const void* q, const void* h, Index count, void* out)
KERNEL(gru_blend_backward, const void* grad, const void* z, const void* q, const void* h,
       Index count, void* grad_z, void* grad_q, void* grad_h)

// `pixels` is interleaved RGB; `grid` is (12, grid_height, grid_width) and no larger than it.
KERNEL(apply_correction, const void* pixels, Index height, Index width, const float* grid,
       Index grid_height, Index grid_width, float strength, float knee, void* out)
