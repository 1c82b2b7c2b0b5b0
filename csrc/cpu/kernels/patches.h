// Covering specks with the ground around them, row by row. The twin is `Despeckle.twin`.
#pragma once

#include "bands.h"

namespace uieplug::ISA {

// As `COLUMNS` in uieplug/finishing/specks.py.
struct Speck {
  static constexpr int kKnots = 5;

  float x, y, radius, feather, cover;
  struct {
    float value, per_column, per_row;
  } ground[3];
  float least, most[kKnots];

  // What it may have added to brightness, so far from its middle.
  Floats bounded(Floats added, Floats away) const {
    Floats high = splat(most[0]);
    UNROLL for (int i = 1; i < kKnots; ++i)
      high += from_0_to_1(away * ((kKnots - 1) / radius) - float(i - 1)) * (most[i] - most[i - 1]);
    return clamp(added, splat(least), high);
  }
};

class Patches {
 public:
  // `settings` holds the most grain that stays, the number of specks, and then the specks.
  Patches(const float* settings, Index height, Index width, Scratch& scratch)
      : grain_(settings[0]), before_(scratch.take(width + 3 * kLanes) + kLanes) {
    std::memset(before_ - kLanes, 0, (width + 3 * kLanes) * sizeof(float));
    const Speck* specks = reinterpret_cast<const Speck*>(settings + 2);
    const Index count = settings[1], strips = divide_up(height + 1, kStrip);
    const auto in_each_strip = [&](auto visit) {
      for (const Speck* speck = specks + count; speck-- != specks;) {
        const auto strip_at = [=](float y) { return clamp<Index>(Index(y) / kStrip, 0, strips - 1); };
        const Index last = strip_at(speck->y + speck->radius);
        for (Index strip = strip_at(speck->y - speck->radius); strip <= last; ++strip) visit(speck, strip);
      }
    };
    starts_ = scratch.take<Index>(strips + 1);
    std::memset(starts_, 0, (strips + 1) * sizeof(Index));
    in_each_strip([&](const Speck*, Index strip) { ++starts_[strip]; });
    for (Index strip = 0; strip < strips; ++strip) starts_[strip + 1] += starts_[strip];
    lists_ = scratch.take<const Speck*>(starts_[strips]);
    in_each_strip([&](const Speck* speck, Index strip) { lists_[--starts_[strip]] = speck; });
  }

  // The node's channels are the picture's planes from number `first` on.
  void paint(const Node& node, Index y, int first) const {
    const Index step = 1 << node.level, strip = y * step / kStrip, width = node.width;
    if (starts_[strip] == starts_[strip + 1]) return;
    if (first == 0) {
      std::memcpy(before_, node.row(y, 0), width * sizeof(float));
      before_[-1] = before_[0], before_[width] = before_[width - 1];
    }
    const Floats lanes = __builtin_convertvector(kLane, Floats) * float(step);
    const float middle = 0.5f * (step - 1);
    for (Index i = starts_[strip]; i < starts_[strip + 1]; ++i) {
      const Speck& speck = *lists_[i];
      const float down = y * step + middle - speck.y;
      if (__builtin_fabsf(down) >= speck.radius) continue;
      const Index end = min(width, Index(speck.x + speck.radius) / step + 1);
      for (Index x = max<Index>(0, Index(speck.x - speck.radius) / step); x < end; x += kLanes) {
        const Floats across = lanes + (x * step + middle) - speck.x;
        const Floats away = sqrt(square(across) + down * down);
        const Floats cover = speck.cover * from_0_to_1((speck.radius - away) / speck.feather);
        for (int channel = 0; channel < node.channels; ++channel) {
          const auto [value, per_column, per_row] = speck.ground[first + channel];
          float* at = node.row(y, channel) + x;
          Floats added = load(at) - (value + per_column * across + per_row * down);
          if (first + channel == 0) added = speck.bounded(added - grain_at(x), away);
          store(at, load(at) - cover * added);
        }
      }
    }
  }

 private:
  static constexpr Index kStrip = 8;  // rows that share one list of specks

  Floats grain_at(Index x) const {
    const Floats detail = 0.8f * load(before_ + x) - 0.4f * (load(before_ + x - 1) + load(before_ + x + 1));
    return clamp(detail, splat(-grain_), splat(grain_));
  }

  float grain_, *before_;
  Index* starts_;
  const Speck** lists_;
};

}  // namespace uieplug::ISA
