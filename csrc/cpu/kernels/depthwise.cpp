// UTR's gate looks along each axis of a tiny map, where oneDNN's set-up costs more than the work.
#include "simd.h"

namespace uieplug::ISA {

void depthwise(Call call, const float* x, Dims size, const float* taps, const float* bias,
               Index tall, Index wide, float* out) {
  const Index channels = size.c;
  parallel(call.threads, size.n * size.h, [=](Index begin, Index end) {
    for (Index line = begin; line < end; ++line)
      for (Index i = 0; i < size.w; ++i)
        for (Index c = 0; c < channels; c += kLanes) {
          Floats sum = load(bias + c, channels - c);
          for (Index tap = 0; tap < tall * wide; ++tap) {
            const Index down = tap / wide - tall / 2, y = line % size.h + down;
            const Index column = i + tap % wide - wide / 2;
            if (y < 0 || y >= size.h || column < 0 || column >= size.w) continue;
            sum += load(taps + tap * channels + c, channels - c) *
                   load(x + ((line + down) * size.w + column) * channels + c, channels - c);
          }
          store(out + (line * size.w + i) * channels + c, sum, channels - c);
        }
  });
}

}  // namespace uieplug::ISA
