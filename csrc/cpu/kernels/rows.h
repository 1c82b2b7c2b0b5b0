// Planes of floats that are made row by row, each from a few rows of earlier ones.
// A plane keeps only the rows that are still needed, so a long chain of filters stays in the cache,
// and a picture is read and written once. Rows and columns beyond an edge repeat the edge.
#pragma once

#include <new>

#include "simd.h"

namespace uieplug::ISA {

struct Node;

struct Plane {
  Node* node = nullptr;
  int channel = 0;

  const float* row(Index y) const;
};

// Up to three planes of one size that are made together.
struct Node {
  static constexpr int kMostInputs = 8, kMostChannels = 3;

  struct Input {
    Node* node;  // null for what no node makes
    int reach;  // in its own rows, on either side
  };

  int level, channels;  // its rows are 2^level of the picture's apart
  Index height, width;
  Input inputs[kMostInputs];
  int input_count;
  void (*make)(const Node&, Index y);
  const void* closure;

  Node* copy;  // of a node that reads the picture; see `Graph::early`
  Plane halved[kMostChannels], power[kMostChannels];  // made once for all that ask

  Index next, end;  // the rows that are yet to be made
  Index wanted, oldest, depth, pitch;
  float* ring;

  float* row(Index y, int channel) const {
    return ring + (unsigned(y) % unsigned(depth) * channels + channel) * pitch + kLanes;
  }

  // The row of an input that lies over row `y`.
  Index over(Index y, const Node& input) const {
    return input.level < level ? 2 * y : input.level > level ? y >> 1 : y;
  }
};

inline const float* Plane::row(Index y) const {
  return node->row(clamp<Index>(y, 0, node->height - 1), channel);
}

// What `Graph::map` can read: a Plane itself, or one of these two.

// A plane at twice its size, as a pyramid's level is enlarged.
struct Doubled {
  Plane half;
};

// The 3×3 pixels around each one.
struct Around {
  Plane plane;
};

struct Neighbours {
  const float* rows[3];
  Floats at(int down, int across) const { return load(rows[1 + down] + across); }
};

// What `Graph::map` can make, besides one vector: one for each of three planes.
struct Three {
  Floats first, second, third;
};

INLINE Node::Input input_of(Plane plane) { return {plane.node, 0}; }
INLINE Node::Input input_of(Doubled doubled) { return {doubled.half.node, 1}; }
INLINE Node::Input input_of(Around around) { return {around.plane.node, 1}; }

// Each gives a function of x, for one row.
INLINE auto reader(Plane plane, Index y) {
  return [row = plane.row(y)](Index x) { return load(row + x); };
}

INLINE auto reader(Doubled doubled, Index y) {
  const Plane half = doubled.half;
  const float *above = half.row(y / 2 - 1 + y % 2) - 1, *here = half.row(y / 2) - 1;
  const float* below = half.row(y / 2 + 1) - 1;
  const float outer = y % 2 ? 0.5f : 0.125f;
  return [=](Index x) {
    x >>= 1;
    const Floats row = outer * (load(above + x) + load(below + x)) + (1 - 2 * outer) * load(here + x);
    const Floats sides = permute(row, kLane / 2 + kLane % 2) + permute(row, kLane / 2 + 2);
    const Floats side = kLane % 2 ? splat(0.5f) : splat(0.125f);
    return side * sides + (1 - 2 * side) * permute(row, kLane / 2 + 1);
  };
}

INLINE auto reader(Around around, Index y) {
  const Plane plane = around.plane;
  return [above = plane.row(y - 1), here = plane.row(y), below = plane.row(y + 1)](Index x) {
    return Neighbours{{above + x, here + x, below + x}};
  };
}

// Lanes 0, 2, 4 and so on of a and then b.
template <int... Lane>
INLINE Floats evens(Floats a, Floats b, std::integer_sequence<int, Lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, (2 * Lane)...);
#else
  return __builtin_shuffle(a, b, Ints{(2 * Lane)...});
#endif
}

constexpr auto kEachLane = std::make_integer_sequence<int, kLanes>{};

class Graph {
 public:
  // `make(node, y)` fills row y of the new node. It may write whole vectors past the width.
  template <typename Make, typename... Inputs>
  Node* add(int level, Index height, Index width, int channels, const Make& make, Inputs... inputs) {
    static_assert(sizeof...(Inputs) <= Node::kMostInputs);
    if (count_ == kMostNodes) __builtin_trap();  // their number depends on no input
    Node* node = new (nodes_ + count_++)
        Node{level, channels, height, width, {inputs...}, sizeof...(Inputs)};
    node->closure = new (scratch_.take<Make>(1)) Make(make);
    node->make = [](const Node& self, Index y) { (*static_cast<const Make*>(self.closure))(self, y); };
    return node;
  }

  // A plane of the size of `like`, in which each vector is f(the inputs' vectors).
  template <typename F, typename... Inputs>
  Plane map(Plane like, F f, Inputs... inputs) {
    const auto make = [=](const Node& self, Index y) {
      const auto run = [f, to = self.row(y, 0), pitch = self.pitch, width = self.width](auto... readers) {
        for (Index x = 0; x < width; x += kLanes) put(to + x, pitch, f(readers(x)...));
      };
      run(reader(inputs, y)...);
    };
    const Node& size = *like.node;
    constexpr int channels = sizeof f(reader(inputs, 0)(0)...) / sizeof(Floats);
    return {add(size.level, size.height, size.width, channels, make, input_of(inputs)...)};
  }

  // A node that reads the picture as `source` does, and then calls retouch(node, y).
  template <typename Retouch>
  Plane retouched(const Node& source, const Retouch& retouch) {
    const auto make = [&source, retouch](const Node& self, Index y) {
      Node as_source = self;
      as_source.closure = source.closure;
      source.make(as_source, y);
      retouch(self, y);
    };
    return {add(source.level, source.height, source.width, source.channels, make)};
  }

  // Copies a plane out, to dense rows.
  void keep(Plane plane, float* to) {
    const auto copy = [=](const Node& self, Index y) {
      std::memcpy(to + y * self.width, plane.row(y), self.width * sizeof(float));
    };
    add(plane.node->level, plane.node->height, plane.node->width, 0, copy, input_of(plane));
  }

  Plane zeros(Plane like) {
    return map(like, [] { return Floats{}; });
  }

  // The same values, for a consumer that runs far ahead of the others. Reading the picture a second
  // time is quicker than keeping all the rows between them.
  Plane early(Plane plane) {
    Node& node = *plane.node;
    if (node.input_count) return plane;
    if (!node.copy) {
      Node* copy = new (nodes_ + count_++) Node(node);
      node.copy = copy->copy = copy;
    }
    return {node.copy, plane.channel};
  }

  // The next level of a pyramid: every second pixel, after a blur of (1, 4, 6, 4, 1) each way.
  Plane halved(Plane plane) {
    plane = early(plane);
    const Node& from = *plane.node;
    Plane& known = plane.node->halved[plane.channel];
    if (known.node) return known;
    float* sums = scratch_.take(from.width + 6 * kLanes) + kLanes;
    std::memset(sums - kLanes, 0, (from.width + 6 * kLanes) * sizeof(float));
    const auto make = [=, width = from.width](const Node& self, Index y) {
      const float *a = plane.row(2 * y - 2), *b = plane.row(2 * y - 1), *c = plane.row(2 * y);
      const float *d = plane.row(2 * y + 1), *e = plane.row(2 * y + 2);
      float *const middle = sums, *const to = self.row(y, 0);
      for (Index x = 0, end = width; x < end; x += kLanes)
        store(middle + x, load(a + x) + load(e + x) + 4 * (load(b + x) + load(d + x)) + 6 * load(c + x));
      repeat_edges(middle, width);
      const auto blurred = [=](const float* at) {
        return load(at - 2) + load(at + 2) + 4 * (load(at - 1) + load(at + 1)) + 6 * load(at);
      };
      for (Index x = 0, end = self.width; x < end; x += kLanes) {
        const Floats left = blurred(middle + 2 * x), right = blurred(middle + 2 * x + kLanes);
        store(to + x, evens(left, right, kEachLane) * (1.0f / 256));
      }
    };
    const Index height = divide_up(from.height, 2), width = divide_up(from.width, 2);
    return known = {add(from.level + 1, height, width, 1, make, Node::Input{plane.node, 2})};
  }

  // Makes all that the nodes without channels need for the picture's rows [begin, end).
  // `begin` is even, and `end` is even or the picture's height.
  void run(Index begin, Index end) {
    choose_rows(begin, end);
    sweep(begin, end, [](Node& node, Index stop) {  // a rehearsal, for the depth of each ring
      node.depth = max(node.depth, stop - node.oldest);
    });
    Index total = 0;
    for (Node& node : *this) {
      node.pitch = round_up(node.width, kLanes) + 3 * kLanes;
      total += node.depth * node.channels * node.pitch;
    }
    float* free = scratch_.take(total);
    std::memset(free, 0, total * sizeof(float));  // stray lanes must not hold slow denormals
    for (Node& node : *this) node.ring = free, free += node.depth * node.channels * node.pitch;

    choose_rows(begin, end);
    sweep(begin, end, [](Node& node, Index stop) {
      for (Index y = node.next; y < stop; ++y) {
        node.make(node, y);
        for (int c = 0; c < node.channels; ++c) repeat_edges(node.row(y, c), node.width);
      }
    });
  }

  Scratch& scratch() { return scratch_; }
  Node* begin() { return nodes_; }
  Node* end() { return nodes_ + count_; }

 private:
  static constexpr int kMostNodes = 400;
  static constexpr Index kNever = 1 << 30;

  static INLINE void put(float* to, Index, Floats v) { store(to, v); }
  static INLINE void put(float* to, Index pitch, Three v) {
    store(to, v.first), store(to + pitch, v.second), store(to + 2 * pitch, v.third);
  }

  static INLINE void repeat_edges(float* row, Index width) {
    row[-3] = row[-2] = row[-1] = row[0];
    row[width] = row[width + 1] = row[width + 2] = row[width - 1];
  }

  // A node's consumers come after it, so this visits them first.
  template <typename Visit>
  void backwards(const Visit& visit) {
    for (Node* node = end(); node-- != begin();)
      for (int i = 0; i < node->input_count; ++i)
        if (node->inputs[i].node) visit(*node, *node->inputs[i].node, node->inputs[i].reach);
  }

  // The row after the last one of a plane at `level` that lies over the picture's rows before `y`.
  static Index rows_before(Index y, int level) { return (y + (1 << level) - 1) >> level; }

  void choose_rows(Index begin, Index end) {
    for (Node& node : *this) {
      node.next = node.channels ? kNever : rows_before(begin, node.level);
      node.end = node.channels ? 0 : rows_before(end, node.level);
      node.depth = max<Index>(node.depth, 1);
    }
    backwards([](const Node& node, Node& input, int reach) {
      if (node.next >= node.end) return;
      input.next = min(input.next, max<Index>(0, node.over(node.next, input) - reach));
      input.end = max(input.end, min(input.height, node.over(node.end - 1, input) + reach + 1));
    });
  }

  // Goes down the picture a few rows at a time, from so far above it that no node starts with a
  // rush. A small picture fits the cache, and takes one step.
  template <typename Advance>
  void sweep(Index begin, Index end, const Advance& advance) {
    constexpr Index kRunUp = 320, kStep = 4, kSmall = 128;
    for (Index y = end <= kSmall ? end : begin - kRunUp; y < end + kStep; y += kStep) {
      for (Node& node : *this)
        node.wanted = node.channels ? -kNever : rows_before(y, node.level), node.oldest = kNever;
      backwards([](const Node& node, Node& input, int reach) {
        if (node.next >= node.end) return;
        input.wanted = max(input.wanted, node.over(node.wanted - 1, input) + reach + 1);
        input.oldest = min(input.oldest, max<Index>(0, node.over(node.next, input) - reach));
      });
      for (Node& node : *this) {
        const Index stop = min(node.wanted, node.end);
        if (node.next < stop) advance(node, stop), node.next = stop;
      }
    }
  }

  Scratch scratch_;
  Node* nodes_ = scratch_.take<Node>(kMostNodes + Node::kMostChannels);
  int count_ = 0;
};

}  // namespace uieplug::ISA
