// The soft toe and shoulder of a Correction; uieplug/correction/operators/knee.py gives the definition.
#pragma once

#include "call.h"

namespace uieplug {

// Where a sample lands that a matrix takes from `before` to `after`. V is a float or a vector of
// them, and `knee` is in the units of `white`. NaN goes through.
template <typename V>
static inline ANYWHERE V roll_off(V before, V after, float white, float knee) {
  const V black{}, top = white - black, toe = knee - black, shoulder = top - toe;
  const V low = before < toe ? before : toe, high = before > shoulder ? before : shoulder;
  const auto rises = after > high;
  const V start = rises ? high : low;
  // A sample that is beyond black or white already has no room, and goes no further.
  const V end = rises ? (high > top ? high : top) : (low < black ? low : black);
  const V room = end - start;
  return (rises | (after < low)) ? end - room * room / (room + (after - start)) : after;
}

}  // namespace uieplug
