// Products whose left factor is reals: dense ones, and ones that leave out its zeros. Both add in
// the same order, so they give the same bits, but for the sign of zero.
#pragma once

#include "simd/right_factor.hpp"

namespace tauboltz::simd {
namespace {

// A block of the right factor is packed, and a few rows stay in registers.
constexpr size_t packed_depth = 112;

// Packs `depth` rows from k on, and meanwhile fetches those of the next tile.
template <size_t vectors>
TAUBOLTZ_INLINE void pack(const Product& p, size_t k, size_t depth, size_t column,
                          Vec (&packed)[packed_depth][vectors]) {
  for (size_t i = 0; i < depth; i += 4) {
    for (size_t v = 0; v < vectors; ++v) {
      Vec four[4];
      load_right(p, p.reals.width, k + i, column + v * lanes, four);
      if (!p.right_transposed && v * lanes % 16 == 0) {
        const float* next = p.right + (k + i) * p.right_stride + column + (vectors + v) * lanes;
        for (size_t j = 0; j < 4; ++j) __builtin_prefetch(next + j * p.right_stride, 0, 2);
      }
      for (size_t j = 0; j < 4; ++j) packed[i + j][v] = four[j];
    }
  }
}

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
    pack(p, k, least(packed_depth, depth - k), column, packed);
    size_t row = 0;
    for (; row + rows <= p.out.rows; row += rows) {
      multiply_block<vectors, rows>(p, row, k, column, packed);
    }
    for (; row + 2 <= p.out.rows; row += 2) multiply_block<vectors, 2>(p, row, k, column, packed);
    if (row < p.out.rows) multiply_block<vectors, 1>(p, row, k, column, packed);
  }
}

// A depth at which one of a few rows of the left factor is not zero. The rows share its loads.
constexpr size_t term_rows = registers / 8;
struct Term {
  std::uint32_t depth;
  float values[term_rows];
};

template <size_t vectors>
void add_terms(const Product& p, size_t k, size_t column, const Term* term,
               const Term* const* ends) {
  alignas(64) Vec packed[packed_depth][vectors];
  pack(p, k, least(packed_depth, p.reals.width - k), column, packed);
  for (size_t row = 0; row < p.out.rows; row += term_rows) {
    float* targets[term_rows];
    Vec sums[term_rows][vectors];
#pragma GCC unroll 8
    for (size_t r = 0; r < term_rows; ++r) {
      targets[r] = p.out[least(row + r, p.out.rows - 1)] + column;
      const float* source = k == 0 && p.start != nullptr ? p.start + column : targets[r];
#pragma GCC unroll 8
      for (size_t v = 0; v < vectors; ++v) sums[r][v] = load(source + v * lanes);
      for (size_t i = 0; i < vectors * lanes; i += 16)
        __builtin_prefetch(targets[r] + vectors * lanes + i, 1, 2);
    }
    for (const Term* end = ends[row / term_rows]; term != end; ++term) {
      const Vec* right = packed[term->depth];
#pragma GCC unroll 8
      for (size_t r = 0; r < term_rows; ++r) {
        const Vec value = splat(term->values[r]);
#pragma GCC unroll 8
        for (size_t v = 0; v < vectors; ++v) sums[r][v] += value * right[v];
      }
    }
#pragma GCC unroll 8
    for (size_t r = 0; r < term_rows; ++r) {
#pragma GCC unroll 8
      for (size_t v = 0; v < vectors; ++v) store(targets[r] + v * lanes, sums[r][v]);
    }
  }
}

// Lists the terms of the rows from `row` on, and returns their end. The last row fills a group.
inline Term* list_terms(ConstReals left, size_t step, size_t row, Term* end) {
  for (std::uint32_t i = 0; i < left.width; ++i) {
    std::uint32_t any = 0;
    end->depth = i;
#pragma GCC unroll 8
    for (size_t r = 0; r < term_rows; ++r) {
      const float value = left[least(row + r, left.rows - 1)][i * step];
      end->values[r] = value;
      any |= cast<std::uint32_t>(value);
    }
    end += any != 0 ? 1 : 0;
  }
  return end;
}

// The terms of a block are listed once, and serve every tile of columns.
inline void multiply_by_terms(const Product& p, size_t columns) {
  constexpr size_t most_groups = 512 / term_rows, most_rows = most_groups * term_rows;
  auto* const terms = static_cast<Term*>(scratch((most_groups * packed_depth + 1) * sizeof(Term)));
  const Term* ends[most_groups];
  for (size_t top = 0; top < p.out.rows; top += most_rows) {
    Product part = p;
    part.out = p.out.slice(top, least(most_rows, p.out.rows - top));
    for (size_t k = 0; k < p.reals.width; k += packed_depth) {
      const ConstReals left{p.reals[top] + k * p.reals_step, p.reals.stride, part.out.rows,
                            least(packed_depth, p.reals.width - k)};
      Term* end = terms;
      for (size_t row = 0; row < left.rows; row += term_rows) {
        ends[row / term_rows] = end = list_terms(left, p.reals_step, row, end);
      }
      for_each_tile<4 * lanes>(0, columns, [&](auto vectors, size_t column) {
        add_terms<vectors.value>(part, k, column, terms, ends);
      });
    }
  }
}

// Judges by a sample of the entries whether two in five are zero, as in pictures on a dark ground.
inline bool has_many_zeros(const Product& p) {
  constexpr size_t samples = 256;
  size_t zeros = 0;
  for (std::uint32_t i = 0; i < samples; ++i) {
    const std::uint32_t scattered = i * 0x9E3779B9U;
    const size_t k = size_t{scattered} * p.reals.width >> 32U;
    zeros += p.reals[i * p.out.rows / samples][k * p.reals_step] == 0 ? 1 : 0;
  }
  return 5 * zeros > 2 * samples;
}

inline void multiply_reals(const Product& p) {
  const size_t columns = round_up(p.out.width, row_padding);
  if (columns >= 128 && p.out.rows * p.reals.width >= 4096 && has_many_zeros(p)) {
    return multiply_by_terms(p, columns);
  }
  for_each_tile<lanes == 16 ? 64 : 16>(
      0, columns, [&](auto vectors, size_t column) { multiply_dense<vectors.value>(p, column); });
}

}  // namespace
}  // namespace tauboltz::simd
