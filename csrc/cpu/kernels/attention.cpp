// Multi-head self-attention over pooled keys and values, projections included.
// A batch of queries goes through all of it in the cache, so no score map is ever stored.
#include "matmul.h"

namespace uieplug::ISA {
namespace {

// The windows of torch's adaptive average pooling.
void pool(const float* image, Dims size, Index key_h, Index key_w, float* tokens) {
  for (Index i = 0; i < key_h; ++i)
    for (Index j = 0; j < key_w; ++j, tokens += size.c) {
      const Index top = i * size.h / key_h, bottom = divide_up((i + 1) * size.h, key_h);
      const Index left = j * size.w / key_w, right = divide_up((j + 1) * size.w, key_w);
      for (Index c = 0; c < size.c; c += kLanes) {
        Floats sum{};
        for (Index y = top; y < bottom; ++y) {
          Floats row{};
          for (Index x = left; x < right; ++x)
            row += load(image + (y * size.w + x) * size.c + c, size.c - c);
          sum += row;
        }
        store(tokens + c, sum / float((bottom - top) * (right - left)), size.c - c);
      }
    }
}

// 2^x for x ≤ 0, which is cheaper than `exp`. The floor keeps denormal numbers out of the products.
INLINE Floats exp2_below_zero(Floats x) {
  x = max(splat(-60.0f), x);
  const Floats shifted = x + kRounder, r = x - (shifted - kRounder);
  Floats series = r * 1.33335581e-3f + 9.61812911e-3f;
  series = (series * r + 5.55041087e-2f) * r + 2.40226507e-1f;
  series = (series * r + 6.93147181e-1f) * r + 1.0f;
  return series * power_of_two(shifted);
}

// A softmax in base 2 that leaves the division to the caller, who has fewer values to divide:
// `per_row` receives each row's reciprocal sum.
void exponentiate_rows(float* scores, Index rows, Index count, Floats (&per_row)[kRowBatch]) {
  const Index step = padded(count), whole = round_up(count, kLanes);
  const Ints in_last_vector = kLane < int(count - whole + kLanes);
  // Three loops, so that one row's reduction does not hold up the next row.
  for (Index i = 0; i < rows; ++i) {
    float *row = scores + i * step, *last = row + whole - kLanes;
    Floats top = in_last_vector ? load(last) : splat(-__builtin_inff());
    store(last, top);
    for (const float* at = row; at < last; at += kLanes) top = max(top, load(at));
    per_row[i] = max_lanes(top);
  }
  for (Index i = 0; i < rows; ++i) {
    Floats sum{};
    for (float *at = scores + i * step, *end = at + whole; at < end; at += kLanes) {
      const Floats share = exp2_below_zero(load(at) - per_row[i]);
      store(at, share);
      sum += share;
    }
    per_row[i] = sum;
  }
  for (Index i = 0; i < rows; ++i) per_row[i] = 1 / sum_lanes(per_row[i]);
}

}  // namespace

void pooled_attention(Call call, const float* x, Dims size, const float* packed_query,
                      const float* packed_key_value, const float* packed_out,
                      const float* query_bias, const float* out_bias, Index heads, Index key_h,
                      Index key_w, float* out) {
  const Index channels = size.c, pixels = size.h * size.w;
  const Index tokens = key_h * key_w, head = channels / heads;
  const Index keys_size = head * padded(tokens), head_size = keys_size + tokens * padded(head);
  const float scale = 1.44269504f / __builtin_sqrtf(head);  // log₂ e, for the softmax

  Scratch shared;
  float* pooled = shared.take(tokens * channels);
  float* projected = shared.take(tokens * 2 * channels);
  float* memory = shared.take(heads * head_size);  // each head's packed keys, then its values

  for (Index n = 0; n < size.n; ++n, x += pixels * channels, out += pixels * channels) {
    pool(x, size, key_h, key_w, pooled);
    for (Index first = 0; first < tokens; first += kRowBatch)
      linear({pooled + first * channels, min(kRowBatch, tokens - first), channels, channels},
             packed_key_value, nullptr, nullptr, 2 * channels, Activation::none,
             projected + first * 2 * channels);
    for (float* keys = projected; keys < projected + tokens * 2 * channels; keys += 2 * channels)
      for (Index c = 0; c < channels; ++c) keys[c] *= scale;
    for (Index i = 0; i < heads; ++i) {
      pack(projected + i * head, head, tokens, 1, 2 * channels, memory + i * head_size);
      pack(projected + channels + i * head, tokens, head, 2 * channels, 1,
           memory + i * head_size + keys_size);
    }

    parallel(call.threads, divide_up(pixels, kRowBatch), [&](Index begin, Index end) {
      Scratch scratch;
      const Index mixed_step = channels + kColumnMultiple;  // room for the last head's padding
      float* queries = scratch.take(kRowBatch * channels);
      float* scores = scratch.take(kRowBatch * padded(tokens));
      float* mixed = scratch.take(kRowBatch * mixed_step);
      for (Index first = begin * kRowBatch; first < min(pixels, end * kRowBatch);
           first += kRowBatch) {
        const Index count = min(kRowBatch, pixels - first);
        linear({x + first * channels, count, channels, channels}, packed_query, query_bias, nullptr,
               channels, Activation::none, queries);
        for (Index i = 0; i < heads; ++i) {
          const float* keys = memory + i * head_size;
          multiply({queries + i * head, count, channels, head}, keys, tokens, scores,
                   padded(tokens));
          Floats shares[kRowBatch];
          exponentiate_rows(scores, count, tokens, shares);
          multiply({scores, count, padded(tokens), tokens}, keys + keys_size, head,
                   mixed + i * head, mixed_step);
          for (Index row = 0; row < count; ++row)
            for (float *at = mixed + row * mixed_step + i * head, *end = at + head; at < end;
                 at += kLanes)
              store(at, load(at) * shares[row]);
        }
        linear({mixed, count, mixed_step, channels}, packed_out, out_bias, nullptr, channels,
               Activation::none, out + first * channels);
      }
    });
  }
}

}  // namespace uieplug::ISA
