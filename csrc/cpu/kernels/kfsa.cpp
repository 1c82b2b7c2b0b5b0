// KFSA's 3×3 and 5×5 depthwise filters: fused with the 1×1 for inference, alone for training.
#include "matmul.h"

namespace uieplug::ISA {
namespace {

constexpr int kStrip = 8;  // pixels whose sums stay in registers
constexpr int kRadius = 2, kWindow = 5;

INLINE Dims channels_last(Dims size, Index step) {
  return {size.h * size.w * step, 1, size.w * step, step};
}

// The five rows around the current one, with zeros around the image and up to a whole vector.
// A row is [vector of channels][pixel][lane], so neighbours are a fixed distance apart.
template <typename T>
class Window {
 public:
  Window(const void* data, Dims size, Dims stride, Scratch& scratch)
      : data_(static_cast<const T*>(data)), size_(size), stride_(stride),
        length_(round_up(size.w, kStrip) + 2 * kRadius + 1),
        pitch_(length_ * round_up(size.c, kLanesOf<T>)), ring_(scratch.take<T>(kWindow * pitch_)) {
    std::memset(ring_, 0, kWindow * pitch_ * sizeof(T));
  }

  // `line` counts rows through the whole batch.
  void centre_on(Index line) {
    const Index y = line % size_.h;
    const bool slides = line == line_ + 1 && y > 0;
    for (Index i = slides ? kWindow - 1 : 0; i < kWindow; ++i)
      fill(ring_ + (line + i) % kWindow * pitch_, line / size_.h, y + i - kRadius);
    for (Index i = 0; i < kWindow; ++i) rows_[i] = ring_ + (line + i) % kWindow * pitch_;
    upcoming_ = data_ + line / size_.h * stride_.n + min(y + kRadius + 1, size_.h - 1) * stride_.h;
    line_ = line;
  }

  // Row 0 and pixel 0 lie two above and two left of the image's; c starts a vector.
  INLINE const T* at(Index row, Index x, Index c) const {
    return rows_[row] + c * length_ + x * kLanesOf<T>;
  }

  // Asks for a strip of the next row, so that it arrives while this one is filtered.
  INLINE void prefetch(Index x, Index c) const {
    UNROLL for (int i = 0; i < kStrip; ++i)
      __builtin_prefetch(upcoming_ + (x + i) * stride_.w + c * stride_.c, 0, 2);
  }

 private:
  void fill(T* row, Index n, Index y) {
    constexpr int lanes = kLanesOf<T>;
    if (y < 0 || y >= size_.h) return void(std::memset(row, 0, pitch_ * sizeof(T)));
    const Index width = size_.w, step = stride_.w, plane = stride_.c;
    for (Index c = 0; c < size_.c; c += lanes) {
      const T* from = data_ + n * stride_.n + y * stride_.h + c * plane;
      T* to = row + c * length_ + kRadius * lanes;
      const Index count = min<Index>(lanes, size_.c - c);
      if (plane == 1) {
        for (Index x = 0; x < width; ++x) store(to + x * lanes, load(from + x * step, count));
        continue;
      }
      Index x = 0;
      for (; step == 1 && x + lanes <= width; x += lanes) {
        Vector<T> square[lanes];
        UNROLL for (int i = 0; i < lanes; ++i)
          square[i] = i < count ? load(from + i * plane + x) : Vector<T>{};
        transpose(square);
        UNROLL for (int i = 0; i < lanes; ++i) store(to + (x + i) * lanes, square[i]);
      }
      for (; x < width; ++x)
        for (Index i = 0; i < count; ++i) to[x * lanes + i] = from[i * plane + x * step];
    }
  }

  const T *data_, *upcoming_, *rows_[kWindow];
  Dims size_, stride_;
  Index length_, pitch_, line_ = -2;
  T* ring_;
};

// Both filters as [vector of channels][tap][lane]; turned half round for the backward pass.
template <typename T>
const T* pack_filters(const void* w3, const void* w5, Index channels, bool turned,
                      Scratch& scratch) {
  constexpr int lanes = kLanesOf<T>;
  const Index count = round_up(channels, lanes) * kPairTaps;
  T* packed = scratch.take<T>(count);
  std::memset(packed, 0, count * sizeof(T));
  for (Index c = 0; c < channels; ++c) {
    T* to = packed + c / lanes * kPairTaps * lanes + c % lanes;
    for (int i = 0; i < kTaps3; ++i)
      to[i * lanes] = static_cast<const T*>(w3)[c * kTaps3 + (turned ? kTaps3 - 1 - i : i)];
    for (int i = 0; i < kTaps5; ++i)
      to[(kTaps3 + i) * lanes] =
          static_cast<const T*>(w5)[c * kTaps5 + (turned ? kTaps5 - 1 - i : i)];
  }
  return packed;
}

// Adds the Size × Size filter's response to `sum`, for a strip at pixel x and channel c.
template <int Size, typename T>
INLINE void filter_strip(const Window<T>& window, const T* filters, Index x, Index c,
                         Vector<T> (&sum)[kStrip]) {
  constexpr int margin = kRadius - Size / 2, lanes = kLanesOf<T>;
  const T* taps = filters + c * kPairTaps + (Size == 5 ? kTaps3 * lanes : 0);
  UNROLL for (int dy = 0; dy < Size; ++dy) {
    const T* from = window.at(margin + dy, x + margin, c);
    Vector<T> tap[Size];
    UNROLL for (int dx = 0; dx < Size; ++dx) tap[dx] = load(taps + (dy * Size + dx) * lanes);
    UNROLL for (int i = 0; i < kStrip + Size - 1; ++i) {
      const Vector<T> value = load(from + i * lanes);  // loaded once, used Size times
      UNROLL for (int dx = 0; dx < Size; ++dx)
        if (i - dx >= 0 && i - dx < kStrip) sum[i - dx] += value * tap[dx];
    }
  }
}

// Writes [3×3 responses, 5×5 responses] for `count` pixels from x on.
template <typename T>
void filter_pixels(const Window<T>& window, const T* filters, Index channels, Index x, Index count,
                   T* out) {
  const auto run = [&](auto size, Index first, Index c, T* to) __attribute__((always_inline)) {
    Vector<T> sum[kStrip] = {};
    filter_strip<size()>(window, filters, x + first, c, sum);
    to += first * 2 * channels + c;
    if (first + kStrip <= count && c + kLanesOf<T> <= channels) {
      UNROLL for (int i = 0; i < kStrip; ++i) store(to + i * 2 * channels, sum[i]);
    } else {
      UNROLL for (int i = 0; i < kStrip; ++i)
        if (first + i < count) store(to + i * 2 * channels, sum[i], channels - c);
    }
  };
  for (Index first = 0; first < count; first += kStrip)
    for (Index c = 0; c < channels; c += kLanesOf<T>) {
      window.prefetch(x + first, c);
      run(std::integral_constant<int, 3>{}, first, c, out);
      run(std::integral_constant<int, 5>{}, first, c, out + channels);
    }
}

// Adds one row's share of a filter's gradient to `sums`, which is [tap][channel].
template <int Size, typename T>
void add_filter_gradient(const Window<T>& input, const Window<T>& grad, Dims size, T* sums) {
  constexpr int margin = kRadius - Size / 2;
  for (Index c = 0; c < size.c; c += kLanesOf<T>) {
    Vector<T> sum[Size * Size] = {};
    for (Index x = 0; x < size.w; ++x) {
      const Vector<T> g = load(grad.at(kRadius, x + kRadius, c));
      UNROLL for (int dy = 0; dy < Size; ++dy)
        UNROLL for (int dx = 0; dx < Size; ++dx)
          sum[dy * Size + dx] +=
              g * load(input.at(margin + dy, x + margin + dx, c));
    }
    for (int tap = 0; tap < Size * Size; ++tap) {
      T* at = sums + tap * size.c + c;
      store(at, load(at, size.c - c) + sum[tap], size.c - c);
    }
  }
}

}  // namespace

void kfsa_fuse(Call call, const void* x, Dims size, Dims stride, const void* w3, const void* w5,
               const void* w1, const void* bias, Index outputs, void* out) {
  Scratch shared;
  const Index depth = 2 * size.c;
  const float* filters = pack_filters<float>(w3, w5, size.c, false, shared);
  float* mixer = shared.take(depth * padded(outputs));
  pack(static_cast<const float*>(w1), depth, outputs, 1, depth, mixer);

  parallel(call.threads, size.n * size.h, [&](Index begin, Index end) {
    Scratch scratch;
    Window<float> window(x, size, stride, scratch);
    float* responses = scratch.take(kRowBatch * depth);  // never leaves the cache
    for (Index line = begin; line < end; ++line) {
      window.centre_on(line);
      for (Index first = 0; first < size.w; first += kRowBatch) {
        const Index count = min(kRowBatch, size.w - first);
        filter_pixels(window, filters, size.c, first, count, responses);
        linear({responses, count, depth, depth}, mixer, static_cast<const float*>(bias), nullptr,
               outputs, Activation::relu,
               static_cast<float*>(out) + (line * size.w + first) * outputs);
      }
    }
  });
}

void depthwise_pair(Call call, const void* x, Dims size, const void* w3, const void* w5,
                    void* out) {
  with_real_type(call, [&](auto zero) {
    using T = decltype(zero);
    Scratch shared;
    const T* filters = pack_filters<T>(w3, w5, size.c, false, shared);
    parallel(call.threads, size.n * size.h, [&](Index begin, Index end) {
      Scratch scratch;
      Window<T> window(x, size, channels_last(size, size.c), scratch);
      for (Index line = begin; line < end; ++line) {
        window.centre_on(line);
        filter_pixels(window, filters, size.c, 0, size.w,
                      static_cast<T*>(out) + line * size.w * 2 * size.c);
      }
    });
  });
}

void depthwise_pair_backward(Call call, const void* grad, const void* x, Dims size, const void* w3,
                             const void* w5, void* grad_x, void* partial_sums, Index parts) {
  with_real_type(call, [&](auto zero) {
    using T = decltype(zero);
    Scratch shared;
    const T* turned = pack_filters<T>(w3, w5, size.c, true, shared);
    const Index lines = size.n * size.h;
    const Dims grad_stride = channels_last(size, 2 * size.c);

    parallel(call.threads, parts, [&](Index begin, Index end) {
      Scratch scratch;
      Window<T> input(x, size, channels_last(size, size.c), scratch);
      Window<T> grad3(grad, size, grad_stride, scratch);
      Window<T> grad5(static_cast<const T*>(grad) + size.c, size, grad_stride, scratch);
      for (Index part = begin; part < end; ++part) {
        T* sums = static_cast<T*>(partial_sums) + part * kPairTaps * size.c;
        std::memset(sums, 0, kPairTaps * size.c * sizeof(T));
        for (Index line = lines * part / parts; line < lines * (part + 1) / parts; ++line) {
          input.centre_on(line);
          grad3.centre_on(line);
          grad5.centre_on(line);
          add_filter_gradient<3>(input, grad3, size, sums);
          add_filter_gradient<5>(input, grad5, size, sums + kTaps3 * size.c);

          T* out = static_cast<T*>(grad_x) + line * size.w * size.c;
          for (Index first = 0; first < size.w; first += kStrip)
            for (Index c = 0; c < size.c; c += kLanesOf<T>) {
              Vector<T> sum[kStrip] = {};
              filter_strip<3>(grad3, turned, first, c, sum);
              filter_strip<5>(grad5, turned, first, c, sum);
              UNROLL for (int i = 0; i < kStrip; ++i)
                if (first + i < size.w) store(out + (first + i) * size.c + c, sum[i], size.c - c);
            }
        }
      }
    });
  });
}

}  // namespace uieplug::ISA
