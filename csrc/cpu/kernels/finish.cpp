// All stages of finishing in one pass, on RGB pixels or on a frame's planes.
#include "stages.h"

namespace uieplug::ISA {

void finish(Call call, const void* y, const void* u, const void* v, Dims size, Dims step, int shift,
            const float* numbers, const float* settings, void* out_y, void* out_u, void* out_v,
            Dims out_step) {
  const Layout from(y, u, v, size, step, shift), to(out_y, out_u, out_v, size, out_step, shift);
  const Coding coding = *reinterpret_cast<const Coding*>(numbers);
  constexpr Index kLeastRows = 256;  // each thread also makes some rows on either side of its own
  const int threads = clamp<Index>(size.h / kLeastRows, 1, call.threads);
  with_sample_type(call, [&](auto zero) {
    using T = decltype(zero);
    parallel(threads, divide_up(size.h, 2), [&](Index begin, Index end) {
      Graph graph;
      Opponents picture = read<T>(graph, from, coding);
      const float* next = settings;
      for (const auto stage : kStages) {
        const Index count = *next++;
        if (count) stage(graph, picture, next);
        next += count;
      }
      if (!u) write_rgb<T>(graph, picture, from, to, coding);
      const Plane planes[3] = {picture.luma, picture.blue, picture.red};
      for (int plane = 0; u && plane < 3; ++plane) write_plane<T>(graph, planes[plane], to, plane, coding);
      graph.run(2 * begin, min(2 * end, size.h));
    });
  });
}

void band_powers(Call call, const void* y, const void* u, const void* v, Dims size, Dims step,
                 int shift, const float* numbers, float* out) {
  Graph graph;
  const auto keep = [&](Plane power) {
    graph.keep(power, out);
    out += power.node->height * power.node->width;
  };
  with_sample_type(call, [&](auto zero) {
    const Layout from(y, u, v, size, step, shift);
    auto [luma, blue, red] = read<decltype(zero)>(graph, from, *reinterpret_cast<const Coding*>(numbers));
    for (int band = 0; band < kBands; ++band, luma = graph.halved(luma)) {
      const Plane power = luma_power(graph, luma);
      keep(power);
      keep(band < shift ? graph.zeros(power) : colour_power(graph, blue, red));
      if (band >= shift) blue = graph.halved(blue), red = graph.halved(red);
    }
  });
  graph.run(0, size.h);
}

}  // namespace uieplug::ISA
