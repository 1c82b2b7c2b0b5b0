// The separable ConvGRU: the whole update for inference, and its gates alone for training.
#include "winograd.h"

namespace uieplug::ISA {
namespace {

INLINE const float* floats(const void* data) { return static_cast<const float*>(data); }

Filter packed_filter(Call call, Filter::Shape shape, const void* weight, const void* bias,
                     Index outputs, Index inputs, Scratch& scratch) {
  float* packed = scratch.take(winograd_size(outputs, inputs, 1));
  pack_winograd(call, floats(weight), outputs, inputs, 1, packed);
  return {shape, packed, floats(bias), outputs};
}

const float* stacked(const void* top, const void* bottom, Index count, Scratch& scratch) {
  float* both = scratch.take(2 * count);
  std::memcpy(both, top, count * sizeof(float));
  std::memcpy(both + count, bottom, count * sizeof(float));
  return both;
}

// Calls work(read, write) for each vector's worth of `count` elements.
template <typename Work>
void elementwise(Call call, Index count, const Work& work) {
  constexpr Index kChunk = 4096;
  with_real_type(call, [&](auto zero) {
    using T = decltype(zero);
    parallel(call.threads, divide_up(count, kChunk), [&](Index begin, Index end) {
      for (Index i = begin * kChunk; i < min(count, end * kChunk); i += kLanesOf<T>)
        work([&](const void* from) { return load(static_cast<const T*>(from) + i, count - i); },
             [&](void* to, Vector<T> value) { store(static_cast<T*>(to) + i, value, count - i); });
    });
  });
}

}  // namespace

void gru_update(Call call, const void* h_data, const void* x_data, Dims size, Gate update,
                Gate reset, Gate candidate, void* maps, void* out_data) {
  const Index channels = size.c;
  const float *h = floats(h_data), *x = floats(x_data);
  float* out = static_cast<float*>(out_data);  // holds z until the last stage
  float* kept = static_cast<float*>(maps);     // r ⊙ h
  float* rows = kept + size.n * size.h * size.w * channels;

  const auto along_rows = [&](const void* weight, const void* bias, Index outputs,
                              const float* state) {
    Scratch scratch;
    convolve(call.threads, size, {x, channels, channels}, {state, channels, channels},
             packed_filter(call, Filter::row, weight, bias, outputs, 2 * channels, scratch),
             [=](Index pixel, Index c, Floats value, Index left) {
               store(rows + pixel * outputs + c, value, left);
             });
  };
  const auto along_columns = [&](Gate gate, Source source, float* to, auto finish) {
    Scratch scratch;
    convolve(call.threads, size, source, {},
             packed_filter(call, Filter::column, gate.column_weight, gate.column_bias, channels,
                           channels, scratch),
             [=](Index pixel, Index c, Floats value, Index left) {
               const Index at = pixel * channels + c;
               store(to + at, finish(value, at, left), left);
             });
  };

  // z and r read the same input, so their first convolutions share one transform of it.
  Scratch scratch;
  along_rows(stacked(update.row_weight, reset.row_weight, 6 * channels * channels, scratch),
             stacked(update.row_bias, reset.row_bias, channels, scratch), 2 * channels, h);
  along_columns(update, {rows, channels, 2 * channels}, out,
                [](Floats z, Index, Index) { return sigmoid(z); });
  along_columns(reset, {rows + channels, channels, 2 * channels}, kept,
                [=](Floats r, Index at, Index left) { return sigmoid(r) * load(h + at, left); });
  along_rows(candidate.row_weight, candidate.row_bias, channels, kept);
  along_columns(candidate, {rows, channels, channels}, out, [=](Floats q, Index at, Index left) {
    const Floats state = load(h + at, left);
    return state + load(out + at, left) * (tanh(q) - state);
  });
}

void gru_reset(Call call, const void* r, const void* h, Index count, void* out) {
  elementwise(call, count, [=](auto read, auto write) { write(out, sigmoid(read(r)) * read(h)); });
}

void gru_reset_backward(Call call, const void* grad, const void* r, const void* h, Index count,
                        void* grad_r, void* grad_h) {
  elementwise(call, count, [=](auto read, auto write) {
    const auto gate = sigmoid(read(r)), through = read(grad) * gate;
    write(grad_r, through * read(h) * (1 - gate));
    write(grad_h, through);
  });
}

void gru_blend(Call call, const void* z, const void* q, const void* h, Index count, void* out) {
  elementwise(call, count, [=](auto read, auto write) {
    write(out, read(h) + sigmoid(read(z)) * (tanh(read(q)) - read(h)));
  });
}

void gru_blend_backward(Call call, const void* grad, const void* z, const void* q, const void* h,
                        Index count, void* grad_z, void* grad_q, void* grad_h) {
  elementwise(call, count, [=](auto read, auto write) {
    const auto gate = sigmoid(read(z)), fresh = tanh(read(q)), through = read(grad) * gate;
    write(grad_z, through * (fresh - read(h)) * (1 - gate));
    write(grad_q, through * (1 - fresh * fresh));
    write(grad_h, read(grad) - through);
  });
}

}  // namespace uieplug::ISA
