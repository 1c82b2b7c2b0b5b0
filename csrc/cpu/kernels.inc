// Every CPU kernel: the shared ones, then those whose work on a GPU is left to PyTorch.
// "Packed" weights come from `pack_matrix` or `pack_winograd` of the same instruction set.

#include "../shared/kernels.inc"

KERNEL(pack_matrix, const float* weight, Index outputs, Index inputs, float* packed)
KERNEL(pack_winograd, const float* weight, Index outputs, Index inputs, Index rows, float* packed)

// A convolution whose stride is its size. `addend`, one image of the result's size, may be null.
KERNEL(patch_conv, const float* x, Dims size, Dims stride, Index patch, const float* packed,
       const float* bias, const float* addend, Index outputs, int activation, float* out)

// Reads `x` and `more` as if they were joined along the channels.
KERNEL(conv3x3, const float* x, Dims size, const float* more, Index more_channels,
       const float* packed, const float* bias, Index outputs, int activation, float* out)

// `moments` receives (N, 2, C): means and reciprocal deviations.
KERNEL(norm_prelu, const float* x, Dims size, const float* weight, const float* bias,
       const float* slope, float epsilon, float* moments, float* out)

// `sums` receives (N, 3, C): each image's gradient of weight, bias and slope.
KERNEL(norm_prelu_backward, const float* grad, const float* x, Dims size, const float* weight,
       const float* bias, const float* slope, const float* moments, float* sums, float* grad_x)

// Keys and values are pooled to a key_h × key_w grid.
KERNEL(pooled_attention, const float* x, Dims size, const float* packed_query,
       const float* packed_key_value, const float* packed_out, const float* query_bias,
       const float* out_bias, Index heads, Index key_h, Index key_w, float* out)

// `taps` is (tall × wide, C).
KERNEL(depthwise, const float* x, Dims size, const float* taps, const float* bias, Index tall,
       Index wide, float* out)

KERNEL(resize, const float* x, Dims size, Index height, Index width, float* out)
KERNEL(max_pool, const float* x, Dims size, float* out)

// out = clamp(activation(a + b·c)), on rows that are each array's step apart. c, or b and c, may be
// null; a step of 0 repeats one row.
KERNEL(multiply_add, const float* a, Index a_step, const float* b, Index b_step, const float* c,
       Index c_step, Index rows, Index columns, int activation, float low, float high, float* out,
       Index out_step)
KERNEL(transpose_matrix, const float* x, Index rows, Index columns, float* out)
KERNEL(mean_and_max, const float* x, Index rows, Index columns, float* means, float* maxima)
KERNEL(layer_norm, const float* x, Index rows, Index columns, const float* weight,
       const float* bias, float epsilon, float* out)

// From here on pictures are planar, except `pixels`, which is interleaved RGB.
KERNEL(colour_balance, const float* picture, Dims size, double tail, float max_gain, float* out)
KERNEL(cell_statistics, const float* picture, Dims size, Index cell, float* means,
       float* variances, float* minima)

// `size` is that of the cells' statistics. `cues` and `terms` are channels-last.
KERNEL(haze_cues, const float* colours, const float* variances, const float* darkest, Dims size,
       float* cues, float* summary, float* moments)
KERNEL(haze_matrices, const float* terms, Dims size, const float* moments, float* out)

// `matrices` is three rows of `count` values. Every `step`-th pixel each way is looked at.
KERNEL(keep_grey, const float* matrices, Index count, const float* picture, Dims size, Index step,
       float* out)

// `grid` is (N, 3 × (C + 1), grid_height, grid_width), no larger than the pictures.
KERNEL(mix_colours, const float* pictures, Dims size, const float* grid, Index grid_height,
       Index grid_width, float* out)

KERNEL(mix_colours_backward, const float* grad, const float* pictures, Dims size,
       Index grid_height, Index grid_width, float* grad_grid)

// `table` is (side, side, side, 4): the change in each channel, and a fourth value as padding.
KERNEL(apply_table, const void* pixels, Index count, const float* table, Index side,
       float strength, float knee, void* out)

// `apply_correction` on a part of the picture that the grid covers.
KERNEL(apply_correction_at, const void* pixels, Index height, Index width, Place place,
       const float* grid, Index grid_height, Index grid_width, float strength, float knee, void* out)

// The same, and then `curves` or `table`; see kernels/grade.h. `grid` has 12 planes, or 16
// with those of the open water, which is looked for in `raw`. That is usually `pixels` itself.
KERNEL(apply_graded, const void* pixels, const void* raw, Index height, Index width, Place place,
       const float* grid, Index planes, Index grid_height, Index grid_width, float strength,
       float knee, const float* curves, const void* table, void* out)

// `size` is the luma plane's, and `stride` is (luma, chroma, new luma, new chroma) row steps.
// A chroma sample covers 2^shift_y × 2^shift_x pixels, where each shift is 0 or 1. `to_rgb` and
// `to_yuv` are 3×4 matrices between samples and RGB in [0, 1]. Only a Grade raises one past `white`.
// `planes`, `curves` and `table` are as for `apply_graded`, but both may be null. So may `bends`,
// a table as for `apply_table`, whose change is added to the grid's.
KERNEL(apply_correction_yuv, const void* y, const void* u, const void* v, Dims size, Dims stride,
       int shift_y, int shift_x, const float* to_rgb, const float* to_yuv, float peak, float white,
       const float* grid, Index planes, Index grid_height, Index grid_width, float strength,
       float knee, const float* bends, Index side, const float* curves, const void* table,
       void* out_y, void* out_u, void* out_v)

// There are one or three channels, and rows are `step` samples apart.
KERNEL(shrink, const void* pixels, Index height, Index width, Index channels, Index step,
       Index out_height, Index out_width, float* out)
KERNEL(shrink_pixels, const void* pixels, Index height, Index width, Index out_height,
       Index out_width, void* out)

// There are one or three channels. `places` is 2×3: it takes a result's (column, row, 1) to the x and
// y at which `pixels` are sampled, in units of 2^-32 pixels. No whole number goes past `peak`.
KERNEL(warp, const void* pixels, Dims size, Index step, const Index* places, float peak,
       Dims out_size, Index out_step, void* out)

// `prior` is the 3×3 matrix that the fit leans towards where a window has too little to say.
KERNEL(fit_correction, const float* preview, const float* change, const float* weight,
       Index height, Index width, const float* prior, Index radius, float epsilon,
       float flat, float flat_gain, float textured, float max_gain, float* grid)

// `grid` has two planes: the change in gain, and the offset.
KERNEL(apply_correction_grey, const void* plane, Index height, Index width, Place place,
       const float* grid, Index grid_height, Index grid_width, float strength, float knee, void* out)

// `count` samples in any order. `out` may be `changed`, if the samples are floats.
KERNEL(to_perceptual, const void* samples, Index count, int is_linear, float* out)
KERNEL(from_perceptual, const void* samples, Index count, int is_linear, const float* changed,
       void* out)
KERNEL(look_up_samples, const std::uint16_t* samples, Index count, const std::uint16_t* table,
       Index size, std::uint16_t* out)

// `cube` is (side, side, side, 4), with zeros as padding. The other arrays are (3, count).
KERNEL(read_cube, const float* values, Index count, const float* cube, Index side, float* out)
KERNEL(search_cube, const float* starts, const float* goals, Index count, const float* cube,
       Index side, float floor, float near_enough, Index steps, float* out)

// `y` is interleaved RGB where `u` and `v` are null. `step` holds the three planes' row steps, and a
// chroma sample covers 2^shift pixels each way. `coding` and `settings`: see uieplug/finishing.
KERNEL(finish, const void* y, const void* u, const void* v, Dims size, Dims step, int shift,
       const float* coding, const float* settings, void* out_y, void* out_u, void* out_v,
       Dims out_step)

// For each band of detail, a plane of its local power in brightness and then one in colour.
KERNEL(band_powers, const void* y, const void* u, const void* v, Dims size, Dims step, int shift,
       const float* coding, float* out)

// Writes at most `most` specks, in any order, and for each its rank in the twin's order. `count` is
// how many there are. `network` holds each layer's weights and then its biases.
KERNEL(find_specks, const void* y, const void* u, const void* v, Dims size, Dims step, int shift,
       const float* coding, const float* water, Dims water_size, const float* network, int levels,
       float bias, Index most, float* specks, Index* order, Index* count)
