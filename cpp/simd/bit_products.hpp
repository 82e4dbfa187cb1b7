// Products whose left factor is bits: small ones, sparse ones, and the choice of method. All
// methods add in the same order, so they give the same bits, but for the sign of zero.
#pragma once

#include "simd/listed_products.hpp"

namespace tauboltz::simd {
namespace {

template <size_t groups, class V, size_t vectors>
TAUBOLTZ_INLINE void look_up_all(const Tables<V, vectors>& tables, const Product& p, size_t k,
                                 size_t column) {
  constexpr size_t bytes = vectors * sizeof(V);
  const ConstBits bits = p.bits;
  const Reals out = p.out;
  const bool starts = k == 0 && p.start != nullptr;
  const ConstReals sources{(starts ? p.start : out.data) + column, starts ? 0 : out.stride};
  const size_t depth = least(pass_depth, bits.width - k);
  for (size_t row = 0; row < out.rows; ++row) {
    const std::uint64_t word = word_at(bits[row], k, depth);
    V sums[vectors];
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; ++v) sums[v] = load<V>(sources[row] + v * lanes);
#pragma GCC unroll 16
    for (size_t group = 0; group < groups; ++group) {
      const unsigned turn = (4 * group - __builtin_ctzll(bytes)) % 64;
      tables.add((word >> turn | word << (64 - turn) % 64) & (15 * bytes), group, sums);
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; ++v) store(out[row] + column + v * lanes, sums[v]);
  }
}

// For a right factor too narrow or too shallow to pay for lists.
template <class V, size_t vectors>
[[gnu::noinline]] void multiply_small(const Product& p, size_t column) {
  Tables<V, vectors> tables;
  for (size_t k = 0; k < p.bits.width; k += pass_depth) {
    tables.template fill<vectors>(p, k, column);
    if (p.bits.width - k <= 16) {
      look_up_all<4>(tables, p, k, column);
    } else if (p.bits.width - k <= 32) {
      look_up_all<8>(tables, p, k, column);
    } else {
      look_up_all<pass_groups>(tables, p, k, column);
    }
  }
}

// For too few ones to pay for tables: adds the rows that are set.
template <class V, size_t vectors>
void multiply_by_rows(const Product& p, size_t column) {
  for (size_t row = 0; row < p.out.rows; ++row) {
    float* target = p.out[row] + column;
    const float* source = p.start != nullptr ? p.start + column : target;
    V sums[vectors], group[vectors];
    for (size_t v = 0; v < vectors; ++v) sums[v] = load<V>(source + v * lanes);
    for (size_t k = 0; k < p.bits.width; k += 64) {
      std::uint64_t word = word_at(p.bits[row], k, least(64, p.bits.width - k));
      const auto row_of_lowest = [&] {
        return p.right + (k + static_cast<size_t>(__builtin_ctzll(word))) * p.right_stride + column;
      };
      while (word != 0) {
        const std::uint64_t in_group = std::uint64_t{15} << (__builtin_ctzll(word) / 4 * 4);
        const float* right = row_of_lowest();
        for (size_t v = 0; v < vectors; ++v) group[v] = load<V>(right + v * lanes);
        for (word &= word - 1; (word & in_group) != 0; word &= word - 1) {
          right = row_of_lowest();
          for (size_t v = 0; v < vectors; ++v) group[v] += load<V>(right + v * lanes);
        }
        for (size_t v = 0; v < vectors; ++v) sums[v] += group[v];
      }
    }
    for (size_t v = 0; v < vectors; ++v) store(target + v * lanes, sums[v]);
  }
}

// Compares the cycles of rows and of tables, from the density of a few rows.
inline bool is_sparse(const Product& p) {
  if (p.right_transposed || p.bits.width < 64) return false;
  const size_t step = p.bits.rows / 8 + 1;
  size_t ones = 0, looked_at = 0;
  for (size_t row = step / 2; row < p.bits.rows; row += step, ++looked_at) {
    for (size_t k = 0; k < p.bits.width; k += 64) {
      const std::uint64_t word = word_at(p.bits[row], k, least(64, p.bits.width - k));
      ones += static_cast<size_t>(__builtin_popcountll(word));
    }
  }
  return 40 * ones * p.bits.rows < looked_at * p.bits.width * (p.bits.rows + 200);
}

template <class V>
void multiply_bits(const Product& p) {
  const size_t columns = round_up(p.out.width, row_padding);
  if (is_sparse(p)) {
    for_each_tile<registers / 4 * lanes>(0, columns, [&](auto vectors, size_t column) {
      multiply_by_rows<V, vectors.value>(p, column);
    });
  } else if (columns <= 3 * pass_columns || p.bits.width <= 32) {
    for_each_tile<pass_columns>(0, columns, [&](auto vectors, size_t column) {
      multiply_small<V, vectors.value>(p, column);
    });
  } else {
    multiply_listed<V>(p, columns);
  }
}

}  // namespace
}  // namespace tauboltz::simd
