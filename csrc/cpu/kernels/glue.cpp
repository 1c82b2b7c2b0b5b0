// What lies between a plan's layers. In PyTorch its own operators do this.
#include "simd.h"

namespace uieplug::ISA {

void multiply_add(Call call, const float* a, Index a_step, const float* b, Index b_step,
                  const float* c, Index c_step, Index rows, Index columns, int activation,
                  float low, float high, float* out, Index out_step) {
  constexpr Index kWorthAThread = 1 << 14;
  const bool is_copy = !b && !activation && low < -__FLT_MAX__ && high > __FLT_MAX__;
  parallel(rows * columns < kWorthAThread ? 1 : call.threads, rows, [=](Index begin, Index end) {
    // By value, or each store would make the compiler read them again.
    const auto each_vector = [=](auto compute) {
      for (Index row = begin; row < end; ++row)
        for (Index i = 0; i < columns; i += kLanes)
          store(out + row * out_step + i,
                compute([=](const float* x, Index step) { return load(x + row * step + i, columns - i); }),
                columns - i);
    };
    if (is_copy) return each_vector([=](auto read) { return read(a, a_step); });
    each_vector([=](auto read) {
      Floats value = read(a, a_step);
      if (b) value += c ? read(b, b_step) * read(c, c_step) : read(b, b_step);
      return clamp(activate(value, Activation(activation)), splat(low), splat(high));
    });
  });
}

void transpose_matrix(Call call, const float* x, Index rows, Index columns, float* out) {
  constexpr Index kBlock = 32;
  parallel(call.threads, divide_up(rows, kBlock), [=](Index begin, Index end) {
    for (Index top = begin * kBlock; top < min(rows, end * kBlock); top += kBlock)
      for (Index column = 0; column < columns; ++column)
        for (Index row = top; row < min(rows, top + kBlock); ++row)
          out[column * rows + row] = x[row * columns + column];
  });
}

void mean_and_max(Call, const float* x, Index rows, Index columns, float* means, float* maxima) {
  constexpr Index kChunk = 256;  // summed by itself, so that a long sum keeps its digits
  for (Index i = 0; i < columns; i += kLanes) {
    Floats total{}, top = load(x + i, columns - i);
    for (Index first = 0; first < rows; first += kChunk) {
      Floats sum{};
      for (Index row = first; row < min(rows, first + kChunk); ++row) {
        const Floats value = load(x + row * columns + i, columns - i);
        sum += value, top = max(top, value);
      }
      total += sum;
    }
    store(means + i, total / float(rows), columns - i);
    store(maxima + i, top, columns - i);
  }
}

void layer_norm(Call, const float* x, Index rows, Index columns, const float* weight,
                const float* bias, float epsilon, float* out) {
  for (Index row = 0; row < rows; ++row, x += columns, out += columns) {
    Floats sum{}, squares{};
    for (Index i = 0; i < columns; i += kLanes) sum += load(x + i, columns - i);
    const Floats mean = sum_lanes(sum) / float(columns);
    for (Index i = 0; i < columns; i += kLanes) {
      const Floats offset = load(x + i, columns - i) - mean;
      squares += kLane < int(columns - i) ? offset * offset : Floats{};
    }
    const float scale = 1 / __builtin_sqrtf(sum_lanes(squares)[0] / columns + epsilon);
    for (Index i = 0; i < columns; i += kLanes) {
      const Index left = columns - i;
      store(out + i, (load(x + i, left) - mean) * scale * load(weight + i, left) + load(bias + i, left),
            left);
    }
  }
}

}  // namespace uieplug::ISA
