// Finding specks. The twins in uieplug/finishing, peaks.py and specks.py, give the definitions.
#include "matmul.h"
#include "patches.h"
#include "samples.h"

namespace uieplug::ISA {
namespace {

constexpr float kFaintest = 0.7f / 255, kAboveTexture = 3, kInside = 2, kOutside = 4.5f, kSurroundings = 3;
constexpr float kNarrowest = 1, kWidest = 4.6f, kFeather = 0.8f, kInWater = 2.2f;
constexpr float kFaint = 0.04f, kOpaque = 16, kDoubt = 3;
constexpr int kNear = 5, kFar = 3, kRing = 12, kFirstLarge = 2;
constexpr int kRelative = (2 * kNear + 1) * (2 * kNear + 1) + (2 * kFar + 1) * (2 * kFar + 1) + 2 * (kRing + 1);
constexpr int kSizes[] = {kRelative + kRing + 7, 64, 32, 4}, kLayers = 3, kPitch = 240;
constexpr float kCosines[kRing] = {0.9659258f,  0.70710677f,  0.25881904f,  -0.25881904f,
                                   -0.70710677f, -0.9659258f, -0.9659258f, -0.70710677f,
                                   -0.25881904f, 0.25881904f, 0.70710677f,  0.9659258f};

struct Point {
  float x, y;

  INLINE Point on_ring(int i, float radius) const {
    return {x + radius * kCosines[i], y + radius * kCosines[(i + 3 * kRing / 4) % kRing]};
  }
};

INLINE Index floor_of(float x) { return Index(__builtin_floorf(x)); }

struct Pixel {
  Index x, y;

  INLINE Pixel(Index x, Index y) : x(x), y(y) {}
  INLINE Pixel(Point at) : x(floor_of(at.x + 0.5f)), y(floor_of(at.y + 0.5f)) {}

  // With a constant radius, the offsets are worked out when compiling.
  INLINE Pixel on_ring(int i, float radius) const {
    const Pixel offset = Point{}.on_ring(i, radius);
    return {x + offset.x, y + offset.y};
  }
};

// Some rows of a plane, around one of them. Looking each up in its ring would take a division.
template <int Reach>
class Strip {
 public:
  Strip(Plane plane, Index middle) : top_(middle - Reach), last_(plane.node->width - 1) {
    for (int i = 0; i <= 2 * Reach; ++i) rows_[i] = plane.row(top_ + i);
  }

  INLINE float at(Pixel pixel) const { return row(pixel.y)[clamp<Index>(pixel.x, 0, last_)]; }

  // Bilinear samples in a square. It returns their end, and may write a vector beyond that.
  template <int Half>
  float* patch(Point at, float* out) const {
    constexpr int kSide = 2 * Half + 1, kVectors = (kSide + kLanes - 1) / kLanes;
    const Index left = floor_of(at.x) - Half, top = floor_of(at.y) - Half;
    const float across = at.x - floor_of(at.x), down = at.y - floor_of(at.y);
    Floats above[kVectors] = {};
    float clamped[(kVectors + 1) * kLanes] = {};
    for (int j = 0; j <= kSide; ++j) {
      const float* from = row(top + j) + left;
      if (left < 0 || left + kSide > last_) {
        for (int i = 0; i <= kSide; ++i) clamped[i] = from[clamp<Index>(left + i, 0, last_) - left];
        from = clamped;
      }
      UNROLL for (int v = 0; v < kVectors; ++v) {
        const Floats here = (1 - across) * load(from + v * kLanes) + across * load(from + v * kLanes + 1);
        if (j) store(out + (j - 1) * kSide + v * kLanes, above[v] + down * (here - above[v]));
        above[v] = here;
      }
    }
    return out + kSide * kSide;
  }

 private:
  const float* row(Index y) const { return rows_[clamp<Index>(y - top_, 0, 2 * Reach)]; }

  const float* rows_[2 * Reach + 1];
  Index top_, last_;
};

// What all levels and threads share.
struct Search {
  const float* water;
  Dims water_size, size;
  const float *packed[kLayers], *biases[kLayers];
  float bias;
  Index most, *count, *order;
  Speck* specks;

  float water_at(Point at) const {
    const auto tap = [](float x, Index pixels, Index cells) {
      const float place = clamp((x + 0.5f) * cells / pixels - 0.5f, 0.0f, cells - 1.0f);
      return Tap{Index(place), min(Index(place) + 1, cells - 1), place - Index(place)};
    };
    const Tap row = tap(at.y, size.h, water_size.h), column = tap(at.x, size.w, water_size.w);
    const auto along = [&](Index y) {
      const float* cells = water + y * water_size.w;
      return cells[column.low] + column.share * (cells[column.high] - cells[column.low]);
    };
    return along(row.low) + row.share * (along(row.high) - along(row.low));
  }
};

// One level's planes. Its peaks are those of `band`, which is at half the size.
struct Level {
  static constexpr int kReach = 9, kCoarseReach = 5;

  int number;
  float size;  // of its pixels against the picture, as the network takes it
  Opponents picture;
  Plane band, least, coarse, power;
};

// The peaks in one row of a level's band. The network judges them a batch at a time.
class PeakRow {
 public:
  PeakRow(const Search& search, const Level& level, Index y)
      : search_(search), level_(level), y_(y), is_subsampled_(level.picture.is_subsampled()),
        planes_{{level.picture.luma, 2 * y},
                {level.picture.blue, is_subsampled_ ? y : 2 * y},
                {level.picture.red, is_subsampled_ ? y : 2 * y}},
        coarse_(level.coarse, y / 2), power_(level.power, y / 2) {}

  void search() {
    const auto neighbours = reader(Around{level_.band}, y_);
    const auto least_at = reader(Doubled{level_.least}, y_);
    const Index width = level_.band.node->width;
    for (Index x = 0; x < width; x += kLanes) {
      const Neighbours near = neighbours(x);
      const Floats least = least_at(x);
      Floats most = least;
      UNROLL for (int i = 0; i < 9; ++i) most = max(most, near.at(i / 3 - 1, i % 3 - 1));
      for (unsigned lanes = equal_lanes(most, near.at(0, 0)); lanes; lanes &= lanes - 1)
        if (const int i = __builtin_ctz(lanes); x + i < width) consider(neighbours(x + i), x + i, least[i]);
    }
    judge();
  }

 private:
  struct Peak {
    Point at;
    float height, prominence, water;
    Index column;
  };

  INLINE float sample(int plane, Pixel at) const {
    const int shift = plane && is_subsampled_;
    return planes_[plane].at({at.x >> shift, at.y >> shift});
  }

  // Around a Point or a Pixel. It gives the mean.
  template <typename Middle>
  INLINE float ring(int plane, Middle middle, float radius, float* out) const {
    float sum = 0;
    UNROLL for (int i = 0; i < kRing; ++i) sum += out[i] = sample(plane, middle.on_ring(i, radius));
    return sum / kRing;
  }

  void consider(Neighbours near, Index column, float least) {
    const float height = near.rows[1][0];
    const auto offset = [=](float before, float after) {
      return (after - before) / (2 * height - before - after + 1e-6f);
    };
    const Point at{2 * column + offset(near.rows[1][-1], near.rows[1][1]),
                   2 * y_ + offset(near.rows[0][0], near.rows[2][0])};
    if (!(at.x + at.y > -3)) return;  // NaN, from infinite samples
    const Point far{at.x / 4, at.y / 4};
    const Pixel middle = at, far_middle = far;
    const float scale = 1 << level_.number;
    float *const features = values_[0][count_], ground[3], around[kRing];
    float* next = coarse_.patch<kFar>(far, planes_[0].patch<kNear>(at, features));
    ground[0] = ring(0, middle, kOutside, around);
    for (float* value = features; value < next; value += kLanes) store(value, load(value) - ground[0]);
    for (int plane = 1; plane < 3; ++plane) {
      ground[plane] = ring(plane, middle, kOutside, around);
      ring(plane, middle, kInside, around);
      for (int i = 0; i < kRing; ++i) *next++ = around[i] - ground[plane];
      *next++ = sample(plane, middle) - ground[plane];
    }
    for (int i = 0; i < kRelative; i += kLanes)
      store(features + i, clamp(load(features + i) * (0.4f / height), splat(-2.0f), splat(2.0f)));
    UNROLL for (int i = 0; i < kRing; ++i) around[i] = power_.at(far_middle.on_ring(i, kSurroundings));
    for (int i = 0; i < kRing; ++i) *next++ = 2 / height * __builtin_sqrtf(around[i]);
    const float water = search_.water_at({at.x * scale, at.y * scale});
    const float rest[] = {2 * ground[0], 2 * ground[1], 2 * ground[2], 3 * __builtin_sqrtf(height),
                          water, float(level_.number == 0), level_.size};
    std::memcpy(next, rest, sizeof rest);
    peaks_[count_++] = {at, height, height / least, water, column};
    if (count_ == kBatch) judge();
  }

  float prior(Peak peak) const {
    if (level_.number < kFirstLarge) return kInWater * peak.water;
    const float in_water = kInWater * max(1 - peak.height / kFaint, 0.0f);
    const float over_things = -kOpaque * peak.height * (1 + level_.number - kFirstLarge);
    return over_things + peak.water * peak.water * (in_water - over_things);
  }

  void judge() {
    for (int i = 0; count_ && i < kLayers; ++i)
      multiply({values_[i % 2][0], count_, kPitch, kSizes[i]}, search_.packed[i], kSizes[i + 1],
               values_[1 - i % 2][0], kPitch, search_.biases[i], i + 1 < kLayers);
    for (int i = 0; i < count_; ++i) {
      const float* verdict = values_[kLayers % 2][i];
      const float odds = verdict[0] + search_.bias + prior(peaks_[i]);
      const float cover = clamp(0.5f + odds / kDoubt, 0.0f, 1.0f) * min(4 * (peaks_[i].prominence - 1), 1.0f);
      if (cover > 0) keep(peaks_[i], verdict, cover);
    }
    count_ = 0;
  }

  void keep(Peak peak, const float* verdict, float cover) const {
    const Index slot = __atomic_fetch_add(search_.count, 1, __ATOMIC_RELAXED);
    if (slot >= search_.most) return;
    const Point at{peak.at.x + clamp(verdict[1], -2.0f, 2.0f), peak.at.y + clamp(verdict[2], -2.0f, 2.0f)};
    const float radius = clamp(verdict[3], kNarrowest, kWidest) + kFeather, scale = 1 << level_.number;
    Speck& speck = search_.specks[slot] = {scale * at.x, scale * at.y, scale * radius, scale * kFeather, cover};
    search_.order[slot] = (level_.number * search_.size.h + y_) * search_.size.w + peak.column;
    float values[kRing], say[kRing];
    for (int plane = 0; plane < 3; ++plane) {
      const float mean = ring(plane, at, radius, values);
      float sum = 0, all = 0, along[2] = {}, spread[2] = {};
      for (int i = 0; i < kRing; ++i) {
        const float above = max(values[i] - mean, 0.0f) / (0.4f * peak.height);
        if (plane == 0) say[i] = 1 / (1 + above * above);
        sum += say[i] * values[i], all += say[i];
      }
      for (int i = 0; i < kRing; ++i) {
        const auto [x, y] = Point{}.on_ring(i, 1);
        along[0] += say[i] * (values[i] - sum / all) * x, spread[0] += say[i] * x * x;
        along[1] += say[i] * (values[i] - sum / all) * y, spread[1] += say[i] * y * y;
      }
      speck.ground[plane] = {sum / all, along[0] / (spread[0] * speck.radius), along[1] / (spread[1] * speck.radius)};
    }
    add_profile(speck, at, radius);
  }

  void add_profile(Speck& speck, Point at, float radius) const {
    constexpr float kSlack = 1.3f;
    const bool is_large = level_.number >= kFirstLarge;
    const auto [ground, per_column, per_row] = speck.ground[0];
    speck.least = is_large ? 0 : -1;
    for (int knot = 0; knot < Speck::kKnots; ++knot) {
      const float inner = max(knot - 1, 0) / (Speck::kKnots - 1.0f);
      float values[kRing], most = 0;
      if (is_large) ring(0, at, inner * radius, values);
      for (int i = 0; is_large && i < kRing; ++i) {
        const auto [x, y] = Point{}.on_ring(i, inner * speck.radius);
        most = max(most, values[i] - (ground + per_column * x + per_row * y));
      }
      speck.most[knot] = is_large ? kSlack * most : 1;
    }
  }

  static constexpr int kBatch = 12;

  const Search& search_;
  const Level& level_;
  const Index y_;
  const bool is_subsampled_;
  const Strip<Level::kReach> planes_[3];
  const Strip<Level::kCoarseReach> coarse_, power_;
  Peak peaks_[kBatch];
  int count_ = 0;
  alignas(64) float values_[2][kBatch][kPitch];
};

// The least height of a peak, from the power on its quietest side.
Plane least_height(Graph& graph, Plane power) {
  constexpr int kReach = 3;
  const auto make = [=](const Node& self, Index y) {
    const float* rows[2 * kReach + 1];
    for (int i = 0; i <= 2 * kReach; ++i) rows[i] = power.row(y + i - kReach);
    for (Index x = 0; x < self.width; x += kLanes) {
      Floats quietest = splat(1e30f);
      UNROLL for (int i = 0; i < kRing; ++i) {
        const Pixel at = Pixel(x, kReach).on_ring(i, kSurroundings);
        quietest = min(quietest, load(rows[at.y] + at.x));
      }
      store(self.row(y, 0) + x, max(kAboveTexture * sqrt(quietest), splat(kFaintest)));
    }
  };
  const Node& size = *power.node;
  return {graph.add(size.level, size.height, size.width, 1, make, Node::Input{power.node, kReach})};
}

// Gives the picture at the next level.
Opponents search_level(Graph& graph, const Search& search, int number, Opponents picture) {
  const Plane half = graph.halved(picture.luma);
  const auto less = [](Floats all, Floats rest) { return all - rest; };
  const float size = __builtin_log2f((400.0f * (1 << number)) / min(search.size.h, search.size.w));
  const Level level{number, clamp(size, -1.0f, 4.0f) / 2, picture, graph.map(half, less, half, without_band(graph, half)),
                    least_height(graph, luma_power(graph, half)), graph.halved(half), luma_power(graph, half)};
  const auto make = [&search, level](const Node&, Index y) { PeakRow(search, level, y).search(); };
  const auto fine = [](Plane plane) { return Node::Input{plane.node, Level::kReach}; };
  const auto coarse = [](Plane plane) { return Node::Input{plane.node, Level::kCoarseReach}; };
  graph.add(half.node->level, half.node->height, half.node->width, 0, make, input_of(Around{level.band}),
            input_of(Doubled{level.least}), fine(picture.luma), fine(picture.blue), fine(picture.red),
            coarse(level.coarse), coarse(level.power));
  if (picture.is_subsampled()) return {half, picture.blue, picture.red};
  return {half, graph.halved(picture.blue), graph.halved(picture.red)};
}

// Two levels at a time. With more, the finest would wait for rows far ahead, and leave the cache.
template <typename T>
void search_from(int first, int levels, const Search& search, Layout from, Coding coding, int threads) {
  Scratch scratch;
  const Dims size{1, 1, divide_up(from.height, 4), divide_up(from.width, 4)};
  const auto plane = [&] { return scratch.take(size.h * size.w); };
  const Layout next(plane(), plane(), plane(), size, {size.w, size.w, size.w}, 0);
  constexpr Index kLeastRows = 64;  // of those planes; each thread also reads some on either side
  parallel(clamp<Index>(size.h / kLeastRows, 1, threads), size.h, [&](Index begin, Index end) {
    Graph graph;
    Opponents picture = read<T>(graph, from, coding);
    for (int level = first; level < min(first + 2, levels); ++level)
      picture = search_level(graph, search, level, picture);
    const Plane planes[3] = {picture.luma, picture.blue, picture.red};
    for (int i = 0; first + 2 < levels && i < 3; ++i) graph.keep(planes[i], next.row<float>(i, 0));
    graph.run(4 * begin, min(4 * end, from.height));
  });
  if (first + 2 < levels) search_from<float>(first + 2, levels, search, next, {0, 0, 1, {}, {1, 1, 1}}, threads);
}

}  // namespace

void find_specks(Call call, const void* y, const void* u, const void* v, Dims size, Dims step, int shift,
                 const float* coding, const float* water, Dims water_size, const float* network, int levels,
                 float bias, Index most, float* specks, Index* order, Index* count) {
  Search search{water, water_size, size, {}, {}, bias, most, count, order, reinterpret_cast<Speck*>(specks)};
  Scratch scratch;
  for (int i = 0; i < kLayers; ++i) {
    const Index inputs = kSizes[i], outputs = kSizes[i + 1];
    float *packed = scratch.take(inputs * padded(outputs)), *biases = scratch.take(padded(outputs));
    pack(network, inputs, outputs, outputs, 1, packed);
    for (Index j = 0; j < padded(outputs); ++j) biases[j] = j < outputs ? network[inputs * outputs + j] : 0;
    search.packed[i] = packed, search.biases[i] = biases, network += (inputs + 1) * outputs;
  }
  *count = 0;
  with_sample_type(call, [&](auto zero) {
    search_from<decltype(zero)>(0, levels, search, Layout(y, u, v, size, step, shift),
                                *reinterpret_cast<const Coding*>(coding), call.threads);
  });
}

}  // namespace uieplug::ISA
