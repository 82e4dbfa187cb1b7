// Large products of bits. Each row's look-ups are listed once and then serve every tile of columns.
// The lists leave out the groups that are all zero, which in real data are many.
#pragma once

#include "simd/tables.hpp"

namespace tauboltz::simd {
namespace {

constexpr size_t most_listed_rows = 1024, most_listed_passes = 32;
constexpr size_t entry_bytes = pass_columns * sizeof(float);

// A row's list is its place in the output, then pairs of offsets into the tables. Rows are sorted
// by their number of pairs, most first, so that the loops over them have fixed lengths.
struct PassList {
  const std::uint32_t* words;
  std::uint32_t n_rows[pass_groups / 2 + 1];  // By the number of pairs.
};

// One bit in each group of four that is not all zero.
TAUBOLTZ_INLINE std::uint64_t occupied(std::uint64_t word) {
  word |= word >> 2U;
  return (word | word >> 1U) & 0x1111111111111111U;
}

// Lists the pass at depth k from `end` on, and returns the new end.
inline std::uint32_t* list_pass(ConstBits bits, size_t k, size_t out_stride, PassList& list,
                                std::uint32_t* end) {
  const size_t depth = least(pass_depth, bits.width - k);
  std::uint16_t sorted[pass_groups / 2 + 1][most_listed_rows];
  list = {end, {}};
  for (size_t row = 0; row < bits.rows; ++row) {
    const int pairs = (__builtin_popcountll(occupied(word_at(bits[row], k, depth))) + 1) / 2;
    sorted[pairs][list.n_rows[pairs]++] = static_cast<std::uint16_t>(row);
  }
  for (size_t pairs = pass_groups / 2; pairs > 0; --pairs) {
    for (size_t i = 0, count = list.n_rows[pairs]; i < count; ++i) {
      const size_t row = sorted[pairs][i];
      const std::uint64_t word = word_at(bits[row], k, depth);
      std::uint64_t groups = occupied(word) | std::uint64_t{1} << pass_depth;  // Pads an odd count.
      const auto next_offset = [&] {
        const auto first = static_cast<size_t>(__builtin_ctzll(groups));
        groups &= groups - 1;
        return static_cast<std::uint32_t>((4 * first + (word >> first & 15U)) * entry_bytes);
      };
      *end++ = static_cast<std::uint32_t>(row * out_stride);
      for (size_t pair = 0; pair < pairs; ++pair) {
        const std::uint32_t low = next_offset();
        *end++ = low | next_offset() << 16U;
      }
    }
  }
  return end;
}

template <size_t vectors, size_t pairs, class V>
TAUBOLTZ_INLINE void look_up(const Tables<V, pass_columns / lanes>& tables, const PassList& list,
                             const std::uint32_t* words, float* out, ConstReals ahead) {
  for (size_t n = list.n_rows[pairs]; n != 0; --n, words += 1 + pairs) {
    if (ahead.rows != 0) {
      for (size_t i = 0; i < vectors * lanes; i += 16) __builtin_prefetch(ahead.data + i, 0, 2);
      ahead = ahead.slice(1, ahead.rows - 1);
    }
    float* target = out + words[0];
    V sums[vectors];
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; ++v) sums[v] = load<V>(target + v * lanes);
#pragma GCC unroll 8
    for (size_t pair = 1; pair <= pairs; ++pair) {
      std::uint32_t offsets = words[pair];
      asm("" : "+r"(offsets));  // One load for both, since loads are what is scarce.
      tables.add(offsets & 0xFFFFU, 0, sums);
      tables.add(offsets >> 16U, 0, sums);
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; ++v) store(target + v * lanes, sums[v]);
  }
  if constexpr (pairs > 1) look_up<vectors, pairs - 1>(tables, list, words, out, ahead);
}

template <size_t vectors>
TAUBOLTZ_INLINE void copy_tile(ConstReals from, Reals to) {
  for (size_t row = 0; row < to.rows && from.data != to.data; ++row) {
    for (size_t i = 0; i < vectors * lanes; i += lanes) store(to[row] + i, load(from[row] + i));
  }
}

// Adds depths `first` to `last` to one tile of columns, in `compact` if that is given. Each pass
// fetches what the next will need.
template <class V, size_t vectors>
[[gnu::noinline]] void multiply_listed_tile(const Product& p, const PassList* list, size_t column,
                                            size_t first, size_t last, float* compact) {
  constexpr size_t width = vectors * lanes;
  Tables<V, pass_columns / lanes> tables;
  const auto right_at = [&](size_t k, size_t left) -> ConstReals {
    if (p.right_transposed) return {p.right + left * p.right_stride + k, p.right_stride, width};
    return {p.right + k * p.right_stride + left, p.right_stride, pass_depth};
  };
  const Reals out{p.out.data + column, p.out.stride, p.out.rows};
  const Reals sums = compact != nullptr ? Reals{compact, pass_columns, out.rows} : out;
  copy_tile<vectors>(first == 0 && p.start != nullptr ? ConstReals{p.start + column, 0} : out,
                     sums);
  for (size_t k = first; k < last; k += pass_depth, ++list) {
    ConstReals ahead = right_at(k + pass_depth, column);
    if (k + pass_depth >= last) ahead = right_at(first, column + width);
    if (k == first && p.start == nullptr)
      ahead = {p.out.data + column + width, p.out.stride, p.out.rows};
    tables.template fill<vectors>(p, k, column);
    look_up<vectors, pass_groups / 2>(tables, *list, list->words, sums.data, ahead);
  }
  copy_tile<vectors>(sums, out);
}

// A block of rows and depths is small enough for its lists, and a tile of either matrix, to stay in
// the second-level cache.
template <class V>
void multiply_listed(const Product& p, size_t columns) {
  constexpr size_t most_lists = 12 * most_listed_rows;
  constexpr size_t most_words = most_lists * (1 + pass_groups / 2);
  auto* words =
      static_cast<std::uint32_t*>(scratch(4 * most_words + most_listed_rows * entry_bytes));
  // Rows a page or more apart would each miss the first cache of addresses, in every pass.
  const bool is_spread = p.out.stride >= 1024 && p.bits.width > 8 * pass_depth;
  float* compact = is_spread ? reinterpret_cast<float*>(words + most_words) : nullptr;
  const size_t stride = is_spread ? pass_columns : p.out.stride;
  const size_t most_rows =
      least(most_listed_rows, 0xFFFFFFFFU / (stride + 1) + 1);  // Places have 32 bits.
  const size_t depth = p.bits.width, blocks = (p.out.rows + most_rows - 1) / most_rows;
  for (size_t block = 0; block < blocks; ++block) {
    const size_t top = p.out.rows * block / blocks, rows = p.out.rows * (block + 1) / blocks - top;
    Product part = p;
    part.out = p.out.slice(top, rows);
    const size_t block_depth = pass_depth * least(most_lists / rows, most_listed_passes);
    for (size_t first = 0; first < depth; first += block_depth) {
      const size_t last = least(first + block_depth, depth);
      PassList lists[most_listed_passes];
      std::uint32_t* end = words;
      for (size_t k = first, pass = 0; k < last; k += pass_depth, ++pass) {
        end = list_pass(p.bits.slice(top, rows), k, stride, lists[pass], end);
      }
      for_each_tile<pass_columns>(0, columns, [&](auto vectors, size_t column) {
        multiply_listed_tile<V, vectors.value>(part, lists, column, first, last, compact);
      });
    }
  }
}

}  // namespace
}  // namespace tauboltz::simd
