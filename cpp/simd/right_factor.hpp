// Reads a product's right factor, whether it is stored as it is or transposed.
#pragma once

#include "simd/vector.hpp"

namespace tauboltz::simd {
namespace {

// Rows k to k + 3 of the right factor, in the vector of columns at `column`; zero past the depth.
TAUBOLTZ_INLINE void load_right(const Product& p, size_t depth, size_t k, size_t column,
                                Vec (&rows)[4]) {
  if (p.right_transposed) {
    const float* from = p.right + column * p.right_stride + k;
#pragma GCC unroll 4
    for (size_t j = 0; j < 4; ++j)
      rows[j] = load_quads(from + j * p.right_stride, 4 * p.right_stride);
    transpose_quads(rows);
    return;
  }
  const float* from = p.right + k * p.right_stride + column;
#pragma GCC unroll 4
  for (size_t j = 0; j < 4; ++j) rows[j] = k + j < depth ? load(from + j * p.right_stride) : Vec{};
}

}  // namespace
}  // namespace tauboltz::simd
