// Matrix products whose left factor is reals, and the choice among all the products.
#pragma once

#include "simd/bit_products.hpp"

namespace tauboltz::simd {
namespace {

// A block of the right factor is packed, and a few rows stay in registers.
constexpr size_t packed_depth = 96;

template <size_t vectors, size_t rows>
TAUBOLTZ_INLINE void multiply_block(const Product& p, size_t row, size_t k, size_t column,
                                    const Vec (&packed)[packed_depth][vectors]) {
  Vec sums[rows][vectors];
#pragma GCC unroll 8
  for (size_t r = 0; r < rows; ++r) {
    const float* source = (k == 0 && p.start != nullptr ? p.start : p.out[row + r]) + column;
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; ++v) sums[r][v] = load(source + v * lanes);
  }
  const float* left = p.reals[row] + k * p.reals_step;
  const size_t depth = least(packed_depth, p.reals.width - k);
  for (size_t i = 0; i < depth; ++i, left += p.reals_step) {
#pragma GCC unroll 8
    for (size_t r = 0; r < rows; ++r) {
      const Vec value = splat(left[r * p.reals.stride]);
#pragma GCC unroll 8
      for (size_t v = 0; v < vectors; ++v) sums[r][v] += value * packed[i][v];
    }
  }
#pragma GCC unroll 8
  for (size_t r = 0; r < rows; ++r) {
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; ++v) store(p.out[row + r] + column + v * lanes, sums[r][v]);
  }
}

template <size_t vectors>
void multiply_dense(const Product& p, size_t column) {
  constexpr size_t rows = registers / vectors >= 8 ? 6 : 2;
  alignas(64) Vec packed[packed_depth][vectors];
  const size_t depth = p.reals.width;
  for (size_t k = 0; k < depth; k += packed_depth) {
    for (size_t i = 0; i < packed_depth && k + i < depth; i += 4) {
      for (size_t v = 0; v < vectors; ++v) {
        Vec four[4];
        load_right(p, depth, k + i, column + v * lanes, four);
        if (!p.right_transposed && v * lanes % 16 == 0) {
          const float* next = p.right + (k + i) * p.right_stride + column + (vectors + v) * lanes;
          for (size_t j = 0; j < 4; ++j) __builtin_prefetch(next + j * p.right_stride, 0, 2);
        }
        for (size_t j = 0; j < 4; ++j) packed[i + j][v] = four[j];
      }
    }

    size_t row = 0;
    for (; row + rows <= p.out.rows; row += rows) {
      multiply_block<vectors, rows>(p, row, k, column, packed);
    }
    for (; row + 2 <= p.out.rows; row += 2) multiply_block<vectors, 2>(p, row, k, column, packed);
    if (row < p.out.rows) multiply_block<vectors, 1>(p, row, k, column, packed);
  }
}

inline void multiply(const Product& p) {
  if (p.bits.data == nullptr) {
    for_each_tile<lanes == 16 ? 64 : 16>(
        0, round_up(p.out.width, row_padding),
        [&](auto vectors, size_t column) { multiply_dense<vectors.value>(p, column); });
  } else if (p.is_integer) {
    multiply_bits<Words>(p);
  } else {
    multiply_bits<Vec>(p);
  }
}

}  // namespace
}  // namespace tauboltz::simd
