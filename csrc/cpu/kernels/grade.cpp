// A Correction and a Grade in one pass, with no rounding between them.
#include "grade.h"

#include "correct.h"

namespace uieplug::ISA {

void apply_graded(Call call, const void* pixels, const void* raw, Index height, Index width,
                  Place place, const float* grid, Index planes, Index grid_height, Index grid_width,
                  float strength, float knee, const float* curves, const void* table, void* out) {
  constexpr int kVectors = 4;
  Scratch scratch;
  const Enlarger enlarger(planes, grid_height, grid_width, place, width, scratch);
  const Grader grader(curves, table, planes);
  with_sample_type(call, [&](auto zero) {
    using T = decltype(zero);
    constexpr int kFloatChannels = sizeof(T) == 4 ? 3 : 0;  // these can lie beyond black and white
    const auto paint = [=](Index y, Index x, Index count, const Coefficient* cells, float share) {
      const Index at = (y * width + x) * 3;
      prefetch_run<kVectors>(static_cast<const T*>(pixels) + at);
      prefetch_run<kVectors>(static_cast<T*>(out) + at);
      Run<kVectors> before, after, beyond;
      load_run(static_cast<const T*>(pixels) + at, count, before);
      transform(before, cells, planes, share, kWhite<T>, after);
      settle(before, after, kWhite<T>, strength, knee);

      if (raw != pixels) load_run(static_cast<const T*>(raw) + at, count, before);
      Floats water[kVectors];
      UNROLL for (int v = 0; v < kVectors; ++v) {
        water[v] = grader.water(before[v], cells + v * planes, share, kWhite<T>);
        UNROLL for (int c = 0; c < kFloatChannels; ++c) {
          const Floats shown = clamp(after[v][c], Floats{}, splat(1.0f));
          beyond[v][c] = after[v][c] - shown, after[v][c] = shown;
        }
      }
      grader.grade(after, water, kWhite<T>);
      UNROLL for (int v = 0; v < kVectors; ++v)
        UNROLL for (int c = 0; c < kFloatChannels; ++c) after[v][c] += beyond[v][c];
      store_run(static_cast<T*>(out) + at, count, after);
    };
    parallel(call.threads, height, [&](Index begin, Index end) {
      enlarger.paint_rows<kVectors>(grid, begin, end, paint);
    });
  });
}

}  // namespace uieplug::ISA
