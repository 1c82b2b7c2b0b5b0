// Reading RGB pixels or a frame's planes into a Graph, and writing them out of it.
#pragma once

#include "correct.h"
#include "rows.h"

namespace uieplug::ISA {

// Brightness, and blue and red less that, with white at 1. Those two may be at half the size.
struct Opponents {
  Plane luma, blue, red;

  bool is_subsampled() const { return blue.node->level > luma.node->level; }
};

INLINE Opponents three_of(Plane first) { return {{first.node, 0}, {first.node, 1}, {first.node, 2}}; }

// As `Samples.coding` in uieplug/finishing/samples.py.
struct Coding {
  float red_share, blue_share, peak, zeros[3], scales[3];
};

struct Layout {
  void* planes[3];  // the second and third are null for RGB
  Index steps[3], height, width;
  int shift;

  Layout(const void* y, const void* u, const void* v, Dims size, Dims step, int shift)
      : planes{const_cast<void*>(y), const_cast<void*>(u), const_cast<void*>(v)},
        steps{step.n, step.c, step.h}, height(size.h), width(size.w), shift(shift) {}

  template <typename T>
  T* row(int plane, Index y) const { return static_cast<T*>(planes[plane]) + y * steps[plane]; }
};

template <typename T>
Opponents read_rgb(Graph& graph, Layout from, Coding coding) {
  constexpr Index kAhead = 2;  // rows; other work comes between them, so the processor cannot foresee it
  const auto make = [=](const Node& self, Index y) {
    const T* row = from.row<T>(0, y);
    float *luma = self.row(y, 0), *blue = self.row(y, 1), *red = self.row(y, 2);
    const float red_share = coding.red_share, blue_share = coding.blue_share;
    for (Index x = 0, width = self.width; x < width; x += kLanes) {
      Run<1> run;
      __builtin_prefetch(row + 3 * x + kAhead * from.steps[0], 0, 2);
      load_run(row + 3 * x, width - x, run);
      const Floats r = run[0][0] - run[0][1], g = run[0][1], b = run[0][2] - g;
      const Floats above_green = red_share * r + blue_share * b;
      store(luma + x, (g + above_green) * (1 / kWhite<T>));
      store(blue + x, (b - above_green) * (1 / kWhite<T>));
      store(red + x, (r - above_green) * (1 / kWhite<T>));
    }
  };
  return three_of({graph.add(0, from.height, from.width, 3, make)});
}

template <typename T>
void write_rgb(Graph& graph, Opponents picture, Layout from, Layout to, Coding coding) {
  const auto make = [=](const Node& self, Index y) {
    const float *luma = picture.luma.row(y), *blue = picture.blue.row(y), *red = picture.red.row(y);
    const float green_share = 1 - coding.red_share - coding.blue_share;
    const float per_red = coding.red_share / green_share, per_blue = coding.blue_share / green_share;
    T* row = to.row<T>(0, y);
    for (Index x = 0, width = self.width; x < width; x += kLanes) {
      const Floats level = load(luma + x), b = load(blue + x), r = load(red + x);
      Run<1> run = {{level + r, level - per_red * r - per_blue * b, level + b}}, old = {};
      if constexpr (sizeof(T) == 4) load_run(from.row<T>(0, y) + 3 * x, width - x, old);
      UNROLL for (int c = 0; c < 3; ++c) {  // a float beyond black or white goes no further out
        const Floats low = min(old[0][c], Floats{}), high = max(old[0][c], splat(1.0f));
        run[0][c] = kWhite<T> * min(max(run[0][c], low), high);
      }
      store_run(row + 3 * x, width - x, run);
    }
  };
  graph.add(0, to.height, to.width, 0, make, input_of(picture.luma), input_of(picture.blue),
            input_of(picture.red));
}

template <typename T>
Plane read_plane(Graph& graph, Layout from, int plane, Coding coding) {
  const auto make = [=](const Node& self, Index y) {
    const T* row = from.row<T>(plane, y);
    float* to = self.row(y, 0);
    const float zero = coding.zeros[plane], scale = coding.scales[plane];
    const Index width = self.width, whole = width / kLanes * kLanes;
    for (Index x = 0; x < whole; x += kLanes) store(to + x, (load_samples(row + x) - zero) * scale);
    for (Index x = whole; x < width; ++x) to[x] = (row[x] - zero) * scale;
  };
  const int level = plane ? from.shift : 0;
  return {graph.add(level, divide_up(from.height, 1 << level), divide_up(from.width, 1 << level), 1, make)};
}

template <typename T>
void write_plane(Graph& graph, Plane from, Layout to, int plane, Coding coding) {
  const auto make = [=](const Node& self, Index y) {
    const float* row = from.row(y);
    T *samples = to.row<T>(plane, y), last[kLanes];
    const float zero = coding.zeros[plane], scale = 1 / coding.scales[plane], peak = coding.peak;
    const Index width = self.width, whole = width / kLanes * kLanes;
    for (Index x = 0; x < width; x += kLanes)
      store_samples(x < whole ? samples + x : last, min(max(load(row + x) * scale + zero, Floats{}), splat(peak)));
    std::memcpy(samples + whole, last, (width - whole) * sizeof(T));
  };
  graph.add(from.node->level, from.node->height, from.node->width, 0, make, input_of(from));
}

template <typename T>
Opponents read(Graph& graph, Layout from, Coding coding) {
  if (!from.planes[1]) return read_rgb<T>(graph, from, coding);
  return {read_plane<T>(graph, from, 0, coding), read_plane<T>(graph, from, 1, coding),
          read_plane<T>(graph, from, 2, coding)};
}

}  // namespace uieplug::ISA
