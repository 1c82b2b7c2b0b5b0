// A Correction on a video frame's own planes. RGB exists only in registers, and only the change
// is converted back, so a pixel that does not change keeps its exact samples.
#include "enlarger.h"
#include "pixels.h"

namespace uieplug::ISA {
namespace {

template <typename T>
INLINE Floats load_some(const T* from, Index count) {
  if (count >= kLanes) return load_samples(from);
  T some[kLanes] = {};
  std::memcpy(some, from, count * sizeof(T));
  return load_samples(some);
}

template <typename T>
INLINE void store_some(T* to, Floats values, Index count, float peak) {
  values = min(max(values, Floats{}), splat(peak));
  if (count >= kLanes) return store_samples(to, values);
  T some[kLanes];
  store_samples(some, values);
  std::memcpy(to, some, count * sizeof(T));
}

struct Matrix {
  float at[3][4];
};

}  // namespace

void apply_correction_yuv(Call call, const void* y_data, const void* u_data, const void* v_data,
                          Dims size, Dims stride, int shift_y, int shift_x, const float* to_rgb,
                          const float* to_yuv, float peak, float white, const float* grid,
                          Index grid_height, Index grid_width, float strength, float knee,
                          void* out_y, void* out_u, void* out_v) {
  const Index luma_step = stride.n, chroma_step = stride.c;
  const Index out_luma_step = stride.h, out_chroma_step = stride.w;
  const Index chroma_width = divide_up(size.w, 1 << shift_x), pitch = round_up(size.w, 2 * kLanes);
  constexpr Index kChunk = 32;  // rows whose chroma changes wait in the cache to be averaged
  Matrix forth, back;
  std::memcpy(&forth, to_rgb, sizeof forth);
  std::memcpy(&back, to_yuv, sizeof back);
  Scratch shared;
  const Enlarger enlarger(kCorrectionPlanes, grid_height, grid_width, size.h, size.w, shared);

  const auto run = [&](auto zero) {
    using T = decltype(zero);
    const T* chroma[] = {static_cast<const T*>(u_data), static_cast<const T*>(v_data)};
    T* out_chroma[] = {static_cast<T*>(out_u), static_cast<T*>(out_v)};
    parallel(call.threads, divide_up(size.h, kChunk), [&](Index begin, Index end) {
      Scratch scratch;
      float* changes = scratch.take(2 * kChunk * pitch);  // [row][U or V][x]
      std::memset(changes, 0, 2 * kChunk * pitch * sizeof(float));

      const auto paint = [=](Index y, Index x, Index count, const Coefficient* matrix,
                             float share) {
        const Index column = x >> shift_x, at = (y >> shift_y) * chroma_step + column;
        Floats in[3], rgb[3], change[3];
        in[0] = load_some(static_cast<const T*>(y_data) + y * luma_step + x, count);
        UNROLL for (int c = 0; c < 2; ++c)
          in[1 + c] = permute(load_some(chroma[c] + at, chroma_width - column), kLane >> shift_x);
        UNROLL for (int c = 0; c < 3; ++c)
          rgb[c] = forth.at[c][3] + forth.at[c][0] * in[0] + forth.at[c][1] * in[1] +
                   forth.at[c][2] * in[2];
        Floats shown[3];  // what a player shows: YUV reaches beyond RGB
        UNROLL for (int c = 0; c < 3; ++c)
          shown[c] = clamp(rgb[c], Floats{}, splat(1.0f));
        Floats moved{};
        UNROLL for (int c = 0; c < 3; ++c, matrix += 4) {
          Floats value = shown[c] + matrix[3].at(share);
          UNROLL for (int i = 0; i < 3; ++i)
            value += matrix[i].at(share) * shown[i];
          change[c] = strength * (roll_off(shown[c], value, white, knee * white) - shown[c]);
          moved = max(moved, change[c] * change[c]);
        }
        // What lay beyond RGB would swallow the change, so it fades out as the change grows.
        const Floats fade = min(moved * (255.0f * 255), splat(1.0f));
        UNROLL for (int c = 0; c < 3; ++c)
          change[c] += fade * (shown[c] - rgb[c]);
        const auto converted = [&](int c) {
          return back.at[c][0] * change[0] + back.at[c][1] * change[1] + back.at[c][2] * change[2];
        };
        store_some(static_cast<T*>(out_y) + y * out_luma_step + x, in[0] + converted(0), count,
                   peak);
        UNROLL for (int c = 0; c < 2; ++c)
          store(changes + (y % kChunk * 2 + c) * pitch + x, converted(1 + c));
      };

      for (Index top = begin * kChunk; top < min(size.h, end * kChunk); top += kChunk) {
        const Index rows = min(kChunk, size.h - top);
        enlarger.paint_rows(grid, top, top + rows, paint);
        for (Index row = 0; row < rows; row += 1 << shift_y)
          for (int c = 0; c < 2; ++c) {
            float* upper = changes + (row * 2 + c) * pitch;
            float* lower = changes + (min(row + shift_y, rows - 1) * 2 + c) * pitch;
            if (shift_x && size.w % 2)
              upper[size.w] = upper[size.w - 1], lower[size.w] = lower[size.w - 1];
            const Index line = (top + row) >> shift_y;
            for (Index x = 0; x < chroma_width; x += kLanes) {
              const auto mean = [&](Index at) {
                return 0.5f * (load(upper + at) + load(lower + at));
              };
              const auto pairs = [&](Index at) {
                const Floats values = mean(at);
                return permute(0.5f * (values + permute(values, kLane ^ 1)), 2 * kLane % kLanes);
              };
              const Floats change = !shift_x             ? mean(x)
                                    : kLane < kLanes / 2 ? pairs(2 * x)
                                                         : pairs(2 * x + kLanes);
              const Floats old = load_some(chroma[c] + line * chroma_step + x, chroma_width - x);
              store_some(out_chroma[c] + line * out_chroma_step + x, old + change, chroma_width - x,
                         peak);
            }
          }
      }
    });
  };
  call.element == Element::u8 ? run(std::uint8_t{}) : run(std::uint16_t{});
}

}  // namespace uieplug::ISA
