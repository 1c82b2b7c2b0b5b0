// The stages of finishing. Their twins in uieplug/finishing give the definitions.
#pragma once

#include "enlarger.h"
#include "rows.h"

namespace uieplug::ISA {

constexpr int kBands = 5;

// Brightness, and blue and red less that, with white at 1. Those two may be at half the size.
struct Opponents {
  Plane luma, blue, red;
};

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

// The noise in a plane: a `share` of its finest band, and the `coarser` noise. Given an `amount`,
// it is the plane less so much of that.
inline Plane noise_in(Graph& graph, Plane plane, Plane share, Plane coarser, float amount) {
  const float kept = amount > 0, weight = amount > 0 ? -amount : 1;
  const auto noise = [=](Floats all, Floats rest, Floats share, Floats coarser) {
    return kept * all + weight * (share * (all - rest) + coarser);
  };
  return graph.map(plane, noise, plane, without_band(graph, plane), Doubled{share}, Doubled{coarser});
}

struct ColourNoise {
  Plane blue, red;
  Plane details[2];  // of this band and the next, in units of their noise
};

// `floors` holds the power of the noise in brightness and in colour, for each band.
inline ColourNoise colour_noise(Graph& graph, Opponents picture, const float* floors, float amount) {
  constexpr float kGone = 1.8f, kKept = 3.5f, kShapeCounts = 0.5f;
  const int band = picture.blue.node->level;
  const Plane light = luma_power(graph, picture.luma);
  const Plane colour = colour_power(graph, picture.blue, picture.red);
  const auto in_units = [scale = 1 / floors[2 * band + 1]](Floats power) { return sqrt(power * scale); };
  Plane details[3] = {graph.map(colour, in_units, colour)};
  details[1] = details[2] = graph.zeros(colour);
  ColourNoise coarser{details[1], details[1]};
  if (band + 1 < kBands) {
    const Opponents rest{graph.halved(picture.luma), graph.halved(picture.blue), graph.halved(picture.red)};
    coarser = colour_noise(graph, rest, floors, 0);
    for (int i = 0; i < min(2, kBands - band - 2); ++i)
      details[1 + i] = graph.map(colour, [](Floats x) { return x; }, Doubled{coarser.details[i]});
  }
  const float shape_scale = kShapeCounts * kShapeCounts / floors[2 * band];
  const auto share_of = [=](Floats light, Floats own, Floats next, Floats after) {
    const Floats most = max(max(sqrt(light * shape_scale), own), max(next, after));
    return from_0_to_1((kKept - most) * (1 / (kKept - kGone)));
  };
  const Plane share = graph.map(colour, share_of, light, details[0], details[1], details[2]);
  return {noise_in(graph, picture.blue, share, coarser.blue, amount),
          noise_in(graph, picture.red, share, coarser.red, amount), {details[0], details[1]}};
}

inline Plane luma_noise(Graph& graph, Plane luma, const float* floors, float amount) {
  const Plane power = luma_power(graph, luma);
  const int band = luma.node->level;
  const auto share_of = [floor = floors[band]](Floats power) { return floor / max(power, splat(floor)); };
  const Plane share = graph.map(power, share_of, power);
  const Plane coarser = band + 1 < kBands ? luma_noise(graph, graph.halved(luma), floors, 0) : graph.zeros(power);
  return noise_in(graph, luma, share, coarser, amount);
}

// f(a, b, x) for each pixel x of `plane`, where a and b come from a grid over the whole picture.
// `grid` holds a Place, the grid's height and width, and then its two planes.
template <typename F>
Plane map_with_grid(Graph& graph, const float* grid, F f, Plane plane) {
  const Node& size = *plane.node;
  const auto scaled = [&](int i) { return divide_up(Index(grid[i]), 1 << size.level); };
  const Place place{scaled(0), scaled(1), scaled(2), scaled(3)};
  const Enlarger enlarger(2, grid[4], grid[5], place, size.width, graph.scratch());
  const auto make = [=](const Node& self, Index y) {
    const auto paint = [f, from = plane.row(y), to = self.row(y, 0)](
                           Index, Index x, Index, const Coefficient* cell, float share) {
      store(to + x, f(cell[0].at(share), cell[1].at(share), load(from + x)));
    };
    enlarger.paint_rows(grid + 6, y, y + 1, paint);
  };
  return {graph.add(size.level, size.height, size.width, 1, make, input_of(plane))};
}

// Each stage's settings are as `Stage.settings` gives them: its amount, and what it has measured.

inline void denoise(Graph& graph, Opponents& picture, const float* settings) {
  const bool is_subsampled = picture.blue.node->level > 0;
  const Plane luma = is_subsampled ? graph.halved(picture.luma) : picture.luma;
  const ColourNoise clean = colour_noise(graph, {luma, picture.blue, picture.red}, settings + 1, settings[0]);
  picture.blue = clean.blue, picture.red = clean.red;
}

inline void denoise_luma(Graph& graph, Opponents& picture, const float* settings) {
  picture.luma = luma_noise(graph, picture.luma, settings + 1, settings[0]);
}

inline void tones(Graph& graph, Opponents& picture, const float* settings) {
  constexpr float kMostGain = 4, kGreenPerRed = 0.299f / 0.587f, kGreenPerBlue = 0.114f / 0.587f;
  const auto [luma, blue, red] = picture;
  const float most = __builtin_powf(kMostGain, settings[0]) - 1;
  const auto more_of = [=](Floats slope, Floats offset, Floats x) { return most * from_0_to_1(slope * x + offset); };
  const auto above_of = [](Floats b, Floats r) { return max(max(b, r), -(kGreenPerRed * r + kGreenPerBlue * b)); };
  const auto factor_of = [](Floats more, Floats x, Floats above) { return (1 + more) / (1 + more * from_0_to_1(x + above)); };
  const auto times = [](Floats x, Floats factor) { return x * factor; };
  const Plane more = map_with_grid(graph, settings + 1, more_of, luma), above = graph.map(blue, above_of, blue, red);
  const bool is_subsampled = blue.node->level > 0;
  const Plane factor = is_subsampled ? graph.map(luma, factor_of, more, luma, Doubled{above})
                                     : graph.map(luma, factor_of, more, luma, above);
  const Plane of_colour = is_subsampled ? graph.halved(factor) : factor;
  picture = {graph.map(luma, times, luma, factor), graph.map(blue, times, blue, of_colour),
             graph.map(red, times, red, of_colour)};
}

// In the order of `STAGES` in uieplug/finishing/__init__.py.
constexpr void (*kStages[])(Graph&, Opponents&, const float*) = {denoise, denoise_luma, tones, tones};

}  // namespace uieplug::ISA
