// The compiler's vector types at the width of the instruction set being compiled.
// This folder is compiled once for each set, with ISA naming its namespace.
#pragma once

#include <cstring>
#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__aarch64__) && defined(__clang__)
#include <arm_neon.h>
#endif

#include "../support.h"

#define INLINE inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

namespace uieplug::ISA {

#define KERNEL(name, ...) void name(Call, __VA_ARGS__);
#include "../kernels.inc"
#undef KERNEL

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kRegisters = 32;
#else
constexpr int kVectorBytes = 16, kRegisters = 16;
#endif

template <typename T, int Lanes>
struct VectorType {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

template <typename T>
constexpr int kLanesOf = kVectorBytes / sizeof(T);
constexpr int kLanes = kLanesOf<float>;

template <typename T, int Lanes = kLanesOf<T>>
using Vector = typename VectorType<T, Lanes>::type;
using Floats = Vector<float>;
using Ints = Vector<std::int32_t>;

template <typename T>
INLINE T min(T a, T b) { return a < b ? a : b; }
template <typename T>
INLINE T max(T a, T b) { return a > b ? a : b; }
// The same to the bit, but GCC would make each a comparison and a blend.
#if defined(__AVX512F__)
INLINE Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
INLINE Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
#elif defined(__AVX2__)
INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
#endif
// Like torch.clamp, this lets NaN through.
template <typename T>
INLINE T clamp(T x, T low, T high) { return min(high, max(low, x)); }

// A bit for each lane in which the two are equal.
INLINE unsigned equal_lanes(Floats a, Floats b) {
#if defined(__AVX512F__)
  return _mm512_cmpeq_ps_mask(a, b);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(__m256(a == b));
#else
  const Ints bits = (a == b) & Ints{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}

INLINE bool any_differ(Floats a, Floats b) { return equal_lanes(a, b) != (1u << kLanes) - 1; }

INLINE Index divide_up(Index a, Index b) { return (a + b - 1) / b; }
INLINE Index round_up(Index a, Index b) { return divide_up(a, b) * b; }

template <typename T>
INLINE Vector<T> splat(T value) { return value - Vector<T>{}; }

template <typename T>
INLINE Vector<T> load(const T* from) {
  Vector<T> v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

template <typename T>
INLINE void store(T* to, Vector<T> v) { std::memcpy(to, &v, sizeof v); }

#if defined(__AVX2__) && !defined(__AVX512F__)
INLINE __m256i first_lanes(Index count) { return __m256i(Ints{0, 1, 2, 3, 4, 5, 6, 7} < int(count)); }
#endif

// These two touch no more than `left` elements; the missing lanes read as zero.
template <typename T>
INLINE Vector<T> load(const T* from, Index left) {
  if (__builtin_expect(left >= kLanesOf<T>, 1)) return load(from);
#ifdef __AVX512F__
  return Vector<T>(_mm512_maskz_loadu_epi8((1ull << left * sizeof(T)) - 1, from));
#else
#ifdef __AVX2__
  if constexpr (sizeof(T) == 4)
    return Vector<T>(_mm256_maskload_ps(reinterpret_cast<const float*>(from), first_lanes(left)));
#endif
  T lanes[kLanesOf<T>] = {};
  std::memcpy(lanes, from, left * sizeof(T));
  return load(lanes);
#endif
}

template <typename T>
INLINE void store(T* to, Vector<T> v, Index left) {
  if (__builtin_expect(left >= kLanesOf<T>, 1)) return store(to, v);
#ifdef __AVX512F__
  _mm512_mask_storeu_epi8(to, (1ull << left * sizeof(T)) - 1, __m512i(v));
#else
#ifdef __AVX2__
  if constexpr (sizeof(T) == 4)
    return _mm256_maskstore_ps(reinterpret_cast<float*>(to), first_lanes(left), __m256(v));
#endif
  T lanes[kLanesOf<T>];
  store(lanes, v);
  std::memcpy(to, lanes, left * sizeof(T));
#endif
}

// Lane i of the result is lane `from[i]` of v.
INLINE Floats permute(Floats v, Ints from) {
#ifndef __clang__
  return __builtin_shuffle(v, from);
#elif defined(__AVX512F__)  // Clang has no such builtin, and would go lane by lane
  return _mm512_permutexvar_ps(__m512i(from), v);
#elif defined(__AVX2__)
  return _mm256_permutevar8x32_ps(v, __m256i(from));
#elif defined(__aarch64__)
  return Floats(vqtbl1q_u8(uint8x16_t(v), uint8x16_t((from & 3) * 0x04040404 + 0x03020100)));
#else
  return Floats{v[from[0] & 3], v[from[1] & 3], v[from[2] & 3], v[from[3] & 3]};
#endif
}

template <int... Lane>
constexpr Ints lane_numbers(std::integer_sequence<int, Lane...>) { return Ints{Lane...}; }
constexpr Ints kLane = lane_numbers(std::make_integer_sequence<int, kLanes>{});

// Lanes of a and b in turn, starting from lane First of each.
template <int First, typename V, int... Lane>
INLINE V interleave(V a, V b, std::integer_sequence<int, Lane...>) {
  constexpr int lanes = sizeof...(Lane);
#ifdef __clang__
  return __builtin_shufflevector(a, b, (First + Lane / 2 + Lane % 2 * lanes)...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){(First + Lane / 2 + Lane % 2 * lanes)...});
#endif
}

template <typename V, int Lanes>
INLINE void transpose(V (&rows)[Lanes]) {
  constexpr auto lanes = std::make_integer_sequence<int, Lanes>{};
  UNROLL for (int round = 0; round < __builtin_ctz(Lanes); ++round) {
    V next[Lanes];
    UNROLL for (int i = 0; i < Lanes / 2; ++i) {
      next[2 * i] = interleave<0>(rows[i], rows[i + Lanes / 2], lanes);
      next[2 * i + 1] = interleave<Lanes / 2>(rows[i], rows[i + Lanes / 2], lanes);
    }
    UNROLL for (int i = 0; i < Lanes; ++i) rows[i] = next[i];
  }
}

// Both leave their result in every lane.
INLINE Floats sum_lanes(Floats v) {
  UNROLL for (int step = kLanes / 2; step > 0; step /= 2) v += permute(v, kLane ^ step);
  return v;
}

INLINE Floats max_lanes(Floats v) {
  UNROLL for (int step = kLanes / 2; step > 0; step /= 2) v = max(v, permute(v, kLane ^ step));
  return v;
}

INLINE Floats sqrt(Floats v) {
  UNROLL for (int i = 0; i < kLanes; ++i) v[i] = __builtin_sqrtf(v[i]);
  return v;
}

constexpr float kRounder = 12582912.0f;  // 1.5 · 2^23: adding it leaves a whole n in the low bits

// 2^n, from kRounder + n.
INLINE Floats power_of_two(Floats shifted) { return Floats((Ints(shifted) << 23) + (127 << 23)); }

// e^x = 2^n · e^r with |r| ≤ ln 2 / 2, and e^r from its Taylor series. Relative error below 1e-6.
INLINE Floats exp(Floats x) {
  x = clamp(x, splat(-80.0f), splat(80.0f));
  const Floats shifted = x * 1.44269504f + kRounder, n = shifted - kRounder;
  const Floats r = x - n * 0.693359375f + n * 2.12194440e-4f;
  Floats series = r * (1.0f / 720) + 1.0f / 120;
  series = (series * r + 1.0f / 24) * r + 1.0f / 6;
  series = ((series * r + 0.5f) * r + 1.0f) * r + 1.0f;
  return series * power_of_two(shifted);
}

INLINE Vector<double> exp(Vector<double> x) {
  for (int i = 0; i < kLanesOf<double>; ++i) x[i] = __builtin_exp(x[i]);
  return x;
}

template <typename V>
INLINE V sigmoid(V x) { return 1 / (1 + exp(-x)); }
template <typename V>
INLINE V tanh(V x) { return 2 * sigmoid(x + x) - 1; }

// In the order of `ACTIVATIONS` in uieplug/runtime/native.py.
enum class Activation { none, relu, silu, tanh, sigmoid };

INLINE Floats activate(Floats x, Activation activation) {
  switch (activation) {
    case Activation::none: return x;
    case Activation::relu: return max(Floats{}, x);
    case Activation::silu: return x * sigmoid(x);
    case Activation::tanh: return tanh(x);
    default: return sigmoid(x);
  }
}

// Calls work(T{}) for the call's element type. Float64 is there for gradcheck.
template <typename Work>
void with_real_type(Call call, const Work& work) {
  call.element == Element::f64 ? work(double{}) : work(float{});
}

}  // namespace uieplug::ISA
