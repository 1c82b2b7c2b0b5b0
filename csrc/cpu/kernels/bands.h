// A plane's bands of detail, as in uieplug/finishing/pyramid.py.
#pragma once

#include "rows.h"

namespace uieplug::ISA {

constexpr int kBands = 5;

INLINE Floats square(Floats x) { return x * x; }
INLINE Floats from_0_to_1(Floats x) { return min(max(x, Floats{}), splat(1.0f)); }

// What a plane would be without its finest band of detail.
inline Doubled without_band(Graph& graph, Plane plane) {
  return {graph.halved(plane)};
}

// The local mean of some squares, at half the size.
inline Plane local_mean(Graph& graph, Plane squares) {
  const Plane small = graph.halved(squares);
  const auto box = [](Neighbours near) {
    Floats sum{};
    UNROLL for (int i = 0; i < 9; ++i) sum += near.at(i / 3 - 1, i % 3 - 1);
    return sum * (1.0f / 9);
  };
  return graph.map(small, box, Around{small});
}

inline Plane luma_power(Graph& graph, Plane luma) {
  luma = graph.early(luma);
  Plane& known = luma.node->power[luma.channel];
  if (known.node) return known;
  const auto squared = [](Floats all, Floats rest) { return square(all - rest); };
  return known = local_mean(graph, graph.map(luma, squared, luma, without_band(graph, luma)));
}

inline Plane colour_power(Graph& graph, Plane blue, Plane red) {
  const auto squared = [](Floats blue, Floats blue_rest, Floats red, Floats red_rest) {
    return square(blue - blue_rest) + square(red - red_rest);
  };
  blue = graph.early(blue), red = graph.early(red);
  const Doubled blue_rest = without_band(graph, blue), red_rest = without_band(graph, red);
  return local_mean(graph, graph.map(blue, squared, blue, blue_rest, red, red_rest));
}

}  // namespace uieplug::ISA
