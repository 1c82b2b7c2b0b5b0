// A Grade as arithmetic on sRGB; uieplug/correction/operators/grade_curves.py gives the definition.
#pragma once

#include "wide.h"

namespace uieplug::ISA {

// Each polynomial is packed for the samples' own scale, which saves dividing them by white.
struct GradeCurves {
  float water_blue, ramps[3][4], gains[3][2], further[3][2], odds[5], bend[3], saturation, luma[3];

  template <int Count>
  INLINE void grade(Floats (&rgb)[Count][3], const Floats (&water)[Count], float white) const {
    Wide<Count> x[3], share;
    Floats any_water{};
    UNROLL for (int i = 0; i < Count; ++i) {
      UNROLL for (int c = 0; c < 3; ++c) x[c].part[i] = rgb[i][c];
      any_water += share.part[i] = water[i];
    }
    if (any_differ(any_water, Floats{})) move_water(x, share);
    UNROLL for (int c = 0; c < 3; ++c) x[c] = x[c] * polynomial(gains[c], x[c] * x[c]);
    if (further[0][0] != 0 || further[1][0] != 0)
      UNROLL for (int c = 0; c < 3; ++c) x[c] = x[c] * further[c][1] / (x[c] * further[c][0] + 1);
    tone_and_saturate(x, white);
    UNROLL for (int i = 0; i < Count; ++i)
      UNROLL for (int c = 0; c < 3; ++c) rgb[i][c] = x[c].part[i];
  }

 private:
  template <int Terms, typename W>
  static INLINE W polynomial(const float (&terms)[Terms], const W& x) {
    W sum = terms[0];
    UNROLL for (int i = 1; i < Terms; ++i) sum = sum * x + terms[i];
    return sum;
  }

  template <typename W>
  INLINE W grey(const W (&x)[3]) const { return luma[0] * x[0] + luma[1] * x[1] + luma[2] * x[2]; }

  template <typename W>
  INLINE void move_water(W (&x)[3], const W& water) const {
    const W level = grey(x), share = __builtin_fabsf(water_blue) * water;
    UNROLL for (int c = 0; c < 3; ++c) {
      W way = level * polynomial(ramps[c], level) - x[c];
      if (c == 2) way = water_blue > 0 ? most(way, 0) : least(way, 0);
      x[c] = x[c] + share * way;
    }
  }

  template <typename W>
  INLINE W curve(const W& x, float white) const {
    const W exposed = white - (white - x) / polynomial(odds, x);
    return exposed * polynomial(bend, exposed);
  }

  // Both stretch all three channels alike about the pixel's grey, so one stretch does for both.
  template <typename W>
  INLINE void tone_and_saturate(W (&x)[3], float white) const {
    const W low = least(least(x[0], x[1]), x[2]), high = most(most(x[0], x[1]), x[2]);
    const W old_level = grey(x), start = curve(low, white), end = curve(high, white);
    W slope = (end - start) / (high - low + 1e-9f);
    const W level = start + slope * (old_level - low);
    if (saturation > 0) {
      const W rest = white - level, room = level * rest + 1e-6f * white * white;
      const W used = most((end - level) * level, (level - start) * rest);
      slope = slope * room / (room + saturation * used);
    }
    slope = slope * (1 + saturation);
    UNROLL for (int c = 0; c < 3; ++c) x[c] = level + slope * (x[c] - old_level);
  }
};

}  // namespace uieplug::ISA
