// Bilinear sampling with pixel centres aligned, as torch's `align_corners=False`.
#pragma once

#include "call.h"

namespace uieplug {

// A sample lies between inputs `low` and `high`, a `share` of the way to the second.
struct Tap {
  Index low, high;
  float share;
};

static inline ANYWHERE Tap bilinear_tap(Index sample, Index samples, Index inputs) {
  const float at = (sample + 0.5f) * (float(inputs) / float(samples)) - 0.5f;
  if (at <= 0) return {0, inputs > 1, 0};
  const Index low = Index(at);
  return low + 1 < inputs ? Tap{low, low + 1, at - low} : Tap{inputs - 1, inputs - 1, 0};
}

}  // namespace uieplug
