// The native vector and its primitives: the only place that knows the width.
//
// This and the other kernel headers are parts of kernels.cpp. All is in an unnamed namespace and no
// standard template is used, so that the linker cannot mix the instruction sets.
#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "simd/kernels.hpp"

#define TAUBOLTZ_INLINE [[gnu::always_inline]] inline

namespace tauboltz::simd {
namespace {

#ifdef __AVX512F__
constexpr size_t lanes = 16, registers = 32;
#elif defined(__AVX2__)
constexpr size_t lanes = 8, registers = 16;
#elif defined(__aarch64__)
constexpr size_t lanes = 4, registers = 32;
#else
constexpr size_t lanes = 4, registers = 16;
#endif

using Vec = float __attribute__((vector_size(4 * lanes)));
using Ints = std::int32_t __attribute__((vector_size(4 * lanes)));
using Words = std::uint32_t __attribute__((vector_size(4 * lanes)));
using Doubles = double __attribute__((vector_size(4 * lanes)));

TAUBOLTZ_INLINE constexpr size_t least(size_t a, size_t b) { return a < b ? a : b; }
TAUBOLTZ_INLINE size_t round_up(size_t n, size_t step) { return (n + step - 1) / step * step; }

template <class T = Vec>
TAUBOLTZ_INLINE T load(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}
template <class T>
TAUBOLTZ_INLINE void store(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof value);
}
template <class To, class From>
TAUBOLTZ_INLINE To cast(From value) {
  return __builtin_bit_cast(To, value);
}

TAUBOLTZ_INLINE Vec splat(float value) { return value - Vec{}; }

TAUBOLTZ_INLINE Ints lane_numbers() {
  static constexpr std::int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(numbers);
}

// `value` in the lanes of the vector at `first` that lie inside a row of `width`, else `otherwise`.
TAUBOLTZ_INLINE Vec inside(Vec value, size_t first, size_t width, Vec otherwise = Vec{}) {
  if (first + lanes <= width) return value;
  return lane_numbers() < static_cast<int>(width) - static_cast<int>(first) ? value : otherwise;
}

// Bit i of `bits_less` is a[i] < b[i]; `choose` takes a in the lanes whose bit is set, else b.
#ifdef __AVX512F__
TAUBOLTZ_INLINE Vec max(Vec a, Vec b) { return _mm512_maskz_max_ps(0xFFFF, a, b); }
TAUBOLTZ_INLINE Vec min(Vec a, Vec b) { return _mm512_maskz_min_ps(0xFFFF, a, b); }
TAUBOLTZ_INLINE unsigned bits_less(Vec a, Vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ); }
TAUBOLTZ_INLINE unsigned sign_bits(Words a) { return _mm512_movepi32_mask(cast<__m512i>(a)); }
TAUBOLTZ_INLINE Vec choose(unsigned bits, Vec a, Vec b) {
  return _mm512_mask_mov_ps(b, static_cast<__mmask16>(bits), a);
}
#else
#ifdef __AVX2__
TAUBOLTZ_INLINE Vec max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
TAUBOLTZ_INLINE Vec min(Vec a, Vec b) { return _mm256_min_ps(a, b); }
TAUBOLTZ_INLINE unsigned sign_bits(Words a) { return _mm256_movemask_ps(cast<Vec>(a)); }
#else
TAUBOLTZ_INLINE Vec max(Vec a, Vec b) { return a > b ? a : b; }
TAUBOLTZ_INLINE Vec min(Vec a, Vec b) { return a < b ? a : b; }
TAUBOLTZ_INLINE unsigned sign_bits(Words a) {
#ifdef __x86_64__
  return _mm_movemask_ps(cast<Vec>(a));
#else
  const Words placed = (a >> 31U) << cast<Words>(lane_numbers());
  return placed[0] | placed[1] | placed[2] | placed[3];
#endif
}
#endif
TAUBOLTZ_INLINE unsigned bits_less(Vec a, Vec b) { return sign_bits(cast<Words>(a < b)); }
TAUBOLTZ_INLINE Vec choose(unsigned bits, Vec a, Vec b) {
  const Ints place = (Ints{} + 1) << lane_numbers();
  return (place & static_cast<int>(bits)) == place ? a : b;
}
#endif

TAUBOLTZ_INLINE Vec keep(unsigned bits, Vec a) { return choose(bits, a, Vec{}); }

TAUBOLTZ_INLINE Vec abs(Vec a) { return cast<Vec>(cast<Words>(a) & 0x7FFFFFFFU); }

TAUBOLTZ_INLINE Vec sqrt(Vec a) {
  for (size_t i = 0; i < lanes; ++i) a[i] = __builtin_sqrtf(a[i]);
  return a;
}

// The bits of the vector at `first` in a packed row, in the low places.
TAUBOLTZ_INLINE unsigned bits_at(const std::uint8_t* row, size_t first) {
  return static_cast<unsigned>(load<std::uint16_t>(row + first / 16 * 2)) >> (first % 16);
}

// The `count` bits of a packed row from `first` on, which is a multiple of 8.
TAUBOLTZ_INLINE std::uint64_t word_at(const std::uint8_t* row, size_t first, size_t count) {
  return load<std::uint64_t>(row + first / 8) & ~std::uint64_t{0} >> (64 - count);
}

TAUBOLTZ_INLINE float sum_of_lanes(Vec value) {
#ifdef __AVX512F__
  const auto eight = __builtin_shufflevector(value, value, 0, 1, 2, 3, 4, 5, 6, 7) +
                     __builtin_shufflevector(value, value, 8, 9, 10, 11, 12, 13, 14, 15);
#elif defined(__AVX2__)
  const Vec eight = value;
#endif
#ifdef __AVX2__
  auto four = __builtin_shufflevector(eight, eight, 0, 1, 2, 3) +
              __builtin_shufflevector(eight, eight, 4, 5, 6, 7);
#else
  Vec four = value;
#endif
  four += __builtin_shufflevector(four, four, 2, 3, 2, 3);
  return four[0] + four[1];
}

// Adds the lanes of single-precision vectors in double precision.
struct Total {
  Doubles sum{};

  TAUBOLTZ_INLINE void add(Vec value) {
#ifdef __AVX512F__
    sum += _mm512_maskz_cvtps_pd(0xFF, _mm512_maskz_extractf32x8_ps(0xFF, value, 0)) +
           _mm512_maskz_cvtps_pd(0xFF, _mm512_maskz_extractf32x8_ps(0xFF, value, 1));
#elif defined(__AVX2__)
    sum += _mm256_cvtps_pd(_mm256_castps256_ps128(value)) +
           _mm256_cvtps_pd(_mm256_extractf128_ps(value, 1));
#else
    sum += Doubles{value[0], value[1]} + Doubles{value[2], value[3]};
#endif
  }

  TAUBOLTZ_INLINE double value() const {
#ifdef __AVX512F__
    const auto four = __builtin_shufflevector(sum, sum, 0, 1, 2, 3) +
                      __builtin_shufflevector(sum, sum, 4, 5, 6, 7);
    return (four[0] + four[2]) + (four[1] + four[3]);
#elif defined(__AVX2__)
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
#else
    return sum[0] + sum[1];
#endif
  }
};

// Transposes four rows at a time: `rows[j]` holds, in each group of four lanes g, four entries of
// row 4 g + j; afterwards `rows[k]` holds entry k of every row.
TAUBOLTZ_INLINE void transpose_quads(Vec (&rows)[4]) {
#ifdef __AVX512F__
#define TAUBOLTZ_QUADS(a, b, c, d) \
  a, b, c, d, a + 4, b + 4, c + 4, d + 4, a + 8, b + 8, c + 8, d + 8, a + 12, b + 12, c + 12, d + 12
#elif defined(__AVX2__)
#define TAUBOLTZ_QUADS(a, b, c, d) a, b, c, d, a + 4, b + 4, c + 4, d + 4
#else
#define TAUBOLTZ_QUADS(a, b, c, d) a, b, c, d
#endif
  constexpr int n = lanes;
  const Vec low01 = __builtin_shufflevector(rows[0], rows[1], TAUBOLTZ_QUADS(0, n, 1, n + 1));
  const Vec high01 = __builtin_shufflevector(rows[0], rows[1], TAUBOLTZ_QUADS(2, n + 2, 3, n + 3));
  const Vec low23 = __builtin_shufflevector(rows[2], rows[3], TAUBOLTZ_QUADS(0, n, 1, n + 1));
  const Vec high23 = __builtin_shufflevector(rows[2], rows[3], TAUBOLTZ_QUADS(2, n + 2, 3, n + 3));
  rows[0] = __builtin_shufflevector(low01, low23, TAUBOLTZ_QUADS(0, 1, n, n + 1));
  rows[1] = __builtin_shufflevector(low01, low23, TAUBOLTZ_QUADS(2, 3, n + 2, n + 3));
  rows[2] = __builtin_shufflevector(high01, high23, TAUBOLTZ_QUADS(0, 1, n, n + 1));
  rows[3] = __builtin_shufflevector(high01, high23, TAUBOLTZ_QUADS(2, 3, n + 2, n + 3));
#undef TAUBOLTZ_QUADS
}

// Four floats from each of lanes / 4 places, `step` apart. Loading inserts them without a shuffle.
TAUBOLTZ_INLINE Vec load_quads(const float* from, [[maybe_unused]] size_t step) {
#ifdef __AVX512F__
  Vec value = _mm512_maskz_broadcast_f32x4(0xFFFF, _mm_loadu_ps(from));
  value = _mm512_mask_broadcast_f32x4(value, 0x00F0, _mm_loadu_ps(from + step));
  value = _mm512_mask_broadcast_f32x4(value, 0x0F00, _mm_loadu_ps(from + 2 * step));
  return _mm512_mask_broadcast_f32x4(value, 0xF000, _mm_loadu_ps(from + 3 * step));
#elif defined(__AVX2__)
  return _mm256_loadu2_m128(from + step, from);
#else
  return load(from);
#endif
}

template <size_t count>
struct Constant {
  static constexpr size_t value = count;
};

// Calls tile(vectors, column) over the columns: tiles of `width`, then ever narrower ones.
template <size_t width, class Tile>
TAUBOLTZ_INLINE void for_each_tile(size_t column, size_t columns, const Tile& tile) {
  for (; column + width <= columns; column += width) tile(Constant<width / lanes>{}, column);
  if constexpr (width > row_padding) for_each_tile<width / 2>(column, columns, tile);
}

}  // namespace
}  // namespace tauboltz::simd
