// A Correction on a grey picture: one gain and one offset a cell, in place of a matrix.
#include "enlarger.h"
#include "pixels.h"

namespace uieplug::ISA {

void apply_correction_grey(Call call, const void* plane, Index height, Index width, Place place,
                           const float* grid, Index grid_height, Index grid_width, float strength,
                           float knee, void* out) {
  Scratch scratch;
  const Enlarger enlarger(2, grid_height, grid_width, place, width, scratch);
  with_sample_type(call, [&](auto zero) {
    using T = decltype(zero);
    const auto paint = [=](Index y, Index x, Index count, const Coefficient* terms, float share) {
      const auto correct = [&](const T* from, T* to) {
        const Floats in = load_samples(from);
        const Floats value = in + kWhite<T> * terms[1].at(share) + terms[0].at(share) * in;
        store_samples(to, in + strength * (roll_off(in, value, kWhite<T>, knee * kWhite<T>) - in));
      };
      const T* from = static_cast<const T*>(plane) + y * width + x;
      T* to = static_cast<T*>(out) + y * width + x;
      // A strip is too short for the processor to see where it leads.
      __builtin_prefetch(from + kStripWidth, 0, 2);
      if (count >= kLanes) return correct(from, to);
      T last[kLanes] = {};
      std::memcpy(last, from, count * sizeof(T));
      correct(last, last);
      std::memcpy(to, last, count * sizeof(T));
    };
    parallel(call.threads, height,
             [&](Index begin, Index end) { enlarger.paint_rows(grid, begin, end, paint); });
  });
}

}  // namespace uieplug::ISA
