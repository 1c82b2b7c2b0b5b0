// The stages of finishing. Their twins in uieplug/finishing give the definitions.
#pragma once

#include "bands.h"
#include "laid_grid.h"
#include "patches.h"
#include "samples.h"

namespace uieplug::ISA {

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

// Each stage's settings are as `Stage.settings` gives them: its amount, and what it has measured.

// It comes first, so that it can paint on the picture's rows as they are read.
inline void despeckle(Graph& graph, Opponents& picture, const float* settings) {
  const Patches patches(settings, picture.luma.node->height, picture.luma.node->width, graph.scratch());
  const auto painted = [&](Plane plane, int first) {
    return graph.retouched(*plane.node, [=](const Node& self, Index y) { patches.paint(self, y, first); });
  };
  if (picture.luma.node == picture.blue.node) picture = three_of(painted(picture.luma, 0));
  else picture = {painted(picture.luma, 0), painted(picture.blue, 1), painted(picture.red, 2)};
}

inline void denoise(Graph& graph, Opponents& picture, const float* settings) {
  const Plane luma = picture.is_subsampled() ? graph.halved(picture.luma) : picture.luma;
  const ColourNoise clean = colour_noise(graph, {luma, picture.blue, picture.red}, settings + 1, settings[0]);
  picture.blue = clean.blue, picture.red = clean.red;
}

inline void denoise_luma(Graph& graph, Opponents& picture, const float* settings) {
  picture.luma = luma_noise(graph, picture.luma, settings + 1, settings[0]);
}

inline void sharpen(Graph& graph, Opponents& picture, const float* settings) {
  constexpr float kMost = 4;
  const auto sharper = [gain = kMost * settings[0]](Neighbours near, Cells per_span) {
    const Floats middle = near.at(0, 0);
    Floats low = middle, high = middle, rows[3];
    UNROLL for (int i = 0; i < 3; ++i) {
      const Floats left = near.at(i - 1, -1), here = near.at(i - 1, 0), right = near.at(i - 1, 1);
      low = min(min(low, here), min(left, right)), high = max(max(high, here), max(left, right));
      rows[i] = left + right + 2 * here;
    }
    const Floats detail = middle - (rows[0] + rows[2] + 2 * rows[1]) * (1.0f / 16);
    const Floats share = from_0_to_1((high - low) * per_span[0] - 1);
    return min(max(middle + gain * share * detail, low), high);
  };
  const Plane luma = picture.luma;
  picture.luma = graph.map(luma, sharper, Around{luma}, LaidGrid(graph, luma, 1, settings + 1));
}

// Multiplies the odds of each pixel's largest channel by 1 + more_of(its luma, what `inputs` hold).
template <typename MoreOf, typename... Inputs>
void with_gains(Graph& graph, Opponents& picture, MoreOf more_of, Inputs... inputs) {
  constexpr float kGreenPerRed = 0.299f / 0.587f, kGreenPerBlue = 0.114f / 0.587f;
  const auto [luma, blue, red] = picture;
  const auto above_of = [](Floats b, Floats r) { return max(max(b, r), -(kGreenPerRed * r + kGreenPerBlue * b)); };
  const auto factor_of = [=](Floats x, Floats above, auto... known) {
    const Floats more = more_of(x, known...);
    return (1 + more) / (1 + more * from_0_to_1(x + above));
  };
  if (!picture.is_subsampled()) {
    const auto all_three = [=](Floats x, Floats b, Floats r, auto... known) {
      const Floats factor = factor_of(x, above_of(b, r), known...);
      return Three{x * factor, b * factor, r * factor};
    };
    picture = three_of(graph.map(luma, all_three, luma, blue, red, inputs...));
    return;
  }
  const auto times = [](Floats x, Floats factor) { return x * factor; };
  const Plane factor = graph.map(luma, factor_of, luma, Doubled{graph.map(blue, above_of, blue, red)}, inputs...);
  picture = {graph.map(luma, times, luma, factor), graph.map(blue, times, blue, graph.halved(factor)),
             graph.map(red, times, red, graph.halved(factor))};
}

inline void dehaze(Graph& graph, Opponents& picture, const float* settings) {
  constexpr float kOwnColour = 2.5f;
  struct Haze {
    float goal[2], cast[2], share, contrast;
  } const haze = *reinterpret_cast<const Haze*>(settings);
  const float size = __builtin_sqrtf(haze.cast[0] * haze.cast[0] + haze.cast[1] * haze.cast[1]);
  const float per_blue = 1.5f * haze.cast[0] / size, per_red = 1.5f * haze.cast[1] / size;
  const auto cleared = [=](Cells cell, Floats x, Floats b, Floats r) {
    const Floats far = from_0_to_1(cell[0] * x + cell[1] * b + cell[2] * r + cell[3]);
    const Floats room = max(min(x, 1 - x), Floats{});
    const Floats way[2] = {b - haze.goal[0] * room, r - haze.goal[1] * room};
    Floats share = haze.share * far;
    if (size > 0) {
      const Floats per_length = 1 / sqrt(square(way[0]) + square(way[1]) + 1e-6f);
      share *= from_0_to_1((per_blue * way[0] + per_red * way[1]) * per_length) *
               min(kOwnColour * size * per_length, splat(1.0f));
    }
    return Three{far, b - share * way[0], r - share * way[1]};
  };
  const bool is_subsampled = picture.is_subsampled();
  const Plane level = is_subsampled ? graph.halved(picture.luma) : picture.luma;
  const LaidGrid grid(graph, level, 5, settings + sizeof haze / sizeof(float));
  const auto [far, blue, red] = three_of(graph.map(level, cleared, grid, level, picture.blue, picture.red));
  const auto more_of = [=](Floats x, Floats far, Floats middle) {
    return square(1 + 0.5f * haze.contrast * far * (from_0_to_1(x) - middle)) - 1;
  };
  const Plane middle = graph.map(level, [](Cells cell) { return cell[4]; }, grid);
  picture.blue = blue, picture.red = red;
  is_subsampled ? with_gains(graph, picture, more_of, Doubled{far}, Doubled{middle})
                : with_gains(graph, picture, more_of, far, middle);
}

inline void tones(Graph& graph, Opponents& picture, const float* settings) {
  constexpr float kMostGain = 4;
  const auto more_of = [most = __builtin_powf(kMostGain, settings[0]) - 1](Floats x, Cells cell) {
    return most * from_0_to_1(cell[0] * x + cell[1]);
  };
  with_gains(graph, picture, more_of, LaidGrid(graph, picture.luma, 2, settings + 1));
}

// In the order of `STAGES` in uieplug/finishing/__init__.py.
constexpr void (*kStages[])(Graph&, Opponents&, const float*) = {
    despeckle, denoise, denoise_luma, sharpen, dehaze, tones, tones};

}  // namespace uieplug::ISA
