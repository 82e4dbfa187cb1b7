// Transposes of matrices of reals and of bits.
#pragma once

#include "simd/right_factor.hpp"

namespace tauboltz::simd {
namespace {

inline void transpose_reals(ConstReals in, Reals out) {
  const Product reader{.right = in.data, .right_stride = in.stride, .right_transposed = true};
  for (size_t column = 0; column < round_up(in.rows, row_padding); column += lanes) {
    for (size_t row = 0; row < in.width; row += 4) {
      Vec four[4];
      load_right(reader, in.width, row, column, four);
      for (size_t j = 0; j < 4; ++j) store(out[row + j] + column, four[j]);
    }
  }
}

// Rows of `out` are padded with zeros to a multiple of 64 bits.
inline void transpose_bits(ConstBits in, Bits out) {
  for (size_t first = 0; first < in.rows; first += 64) {
    const size_t count = least(64, in.rows - first);
    for (size_t k = 0; k < in.width; k += 32) {
      alignas(64) std::uint32_t words[64] = {};
      for (size_t r = 0; r < count; ++r) words[r] = load<std::uint32_t>(in[first + r] + k / 8);
      for (size_t bit = 0; bit < least(32, in.width - k); ++bit) {
        std::uint64_t column = 0;
#pragma GCC unroll 16
        for (size_t r = 0; r < 64; r += lanes) {
          const Words shifted = load<Words>(words + r) << static_cast<std::uint32_t>(31 - bit);
          column |= std::uint64_t{sign_bits(shifted)} << r;
        }
        store(out[k + bit] + first / 8, column);
      }
    }
  }
}

}  // namespace
}  // namespace tauboltz::simd
