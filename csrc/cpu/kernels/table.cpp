// A three-dimensional colour table, interpolated trilinearly.
#include "pixels.h"

namespace uieplug::ISA {

void apply_table(Call call, const void* pixels, Index count, const float* table, Index side,
                 float strength, float knee, void* out) {
  using Colour = Vector<float, 4>;
  using Place = Vector<std::int32_t, 4>;
  with_sample_type(call, [&](auto zero) {
    using T = decltype(zero);
    const Colour black{}, white = black + kWhite<T>, last_cell = black + float(side - 2);
    parallel(call.threads, count, [=](Index begin, Index end) {
      for (Index i = begin; i < end; ++i) {
        const T* from = static_cast<const T*>(pixels) + 3 * i;
        const Colour in{float(from[0]), float(from[1]), float(from[2]), 0};
        // In this order NaN becomes black, and so cannot point outside the table.
        const Colour at = min(max(in, black), white) * ((side - 1) / kWhite<T>);
        const Place cell = __builtin_convertvector(min(at, last_cell), Place);
        const Colour share = at - __builtin_convertvector(cell, Colour);
        const float* corner = table + 4 * ((cell[0] * side + cell[1]) * side + cell[2]);

        const auto along_blue = [&](Index offset) {
          Colour pair[2];
          std::memcpy(pair, corner + 4 * offset, sizeof pair);
          return pair[0] + share[2] * (pair[1] - pair[0]);
        };
        const auto along_green = [&](Index offset) {
          const Colour low = along_blue(offset);
          return low + share[1] * (along_blue(offset + side) - low);
        };
        const Colour low = along_green(0),
                     change = low + share[0] * (along_green(side * side) - low);
        const Colour value = roll_off(in, in + kWhite<T> * change, kWhite<T>, knee * kWhite<T>);
        const Colour result = in + strength * (value - in) + (sizeof(T) == 4 ? 0.0f : 0.5f);
        for (int c = 0; c < 3; ++c) static_cast<T*>(out)[3 * i + c] = T(result[c]);
      }
    });
  });
}

}  // namespace uieplug::ISA
