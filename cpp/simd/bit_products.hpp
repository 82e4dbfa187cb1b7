// Matrix products whose left factor is bits, by the method of four Russians: all the sums of a
// group of four or five rows of the right factor are tabulated once, and then each row of bits takes
// one look-up for a group, whatever its density.
#pragma once

#include "simd/vector.hpp"

namespace tauboltz::simd {
namespace {

// Rows k to k + n - 1 of the right factor, in the vector of columns at `column`; zero past the
// depth. A transposed factor is read four rows at a time.
template <size_t n>
TAUBOLTZ_INLINE void load_right(const Product& p, size_t depth, size_t k, size_t column,
                                Vec (&rows)[n]) {
  if constexpr (n == 4) {
    if (p.right_transposed) {
      const float* from = p.right + column * p.right_stride + k;
#pragma GCC unroll 4
      for (size_t j = 0; j < 4; ++j)
        rows[j] = load_quads(from + j * p.right_stride, 4 * p.right_stride);
      transpose_quads(rows);
      return;
    }
  }
  const float* from = p.right + k * p.right_stride + column;
#pragma GCC unroll 8
  for (size_t j = 0; j < n; ++j) rows[j] = k + j < depth ? load(from + j * p.right_stride) : Vec{};
}

// One pass over the rows looks up this many groups, in 16 KB of tables: half a first-level cache.
constexpr size_t pass_groups = 8;

template <size_t group, size_t vectors>
using Tables = Vec[pass_groups][vectors][size_t{1} << group];

template <size_t group, size_t vectors>
TAUBOLTZ_INLINE void tabulate(const Product& p, size_t k, size_t column, size_t groups,
                              Tables<group, vectors>& tables) {
  for (size_t g = 0; g < groups; ++g) {
    for (size_t v = 0; v < vectors; ++v) {
      Vec rows[group], sums[size_t{1} << group];
      load_right(p, p.bits.width, k + group * g, column + v * lanes, rows);
#pragma GCC unroll 32
      for (unsigned entry = 1; entry < 1U << group; ++entry) {
        const int top = 31 - __builtin_clz(entry);
        const unsigned rest = entry ^ (1U << top);
        sums[entry] = rest == 0 ? rows[top] : sums[rest] + rows[top];
        tables[g][v][entry] = sums[entry];
      }
    }
  }
}

// Moves each group of bits to a byte of its own, as an eighth of its entry's offset in a table.
template <size_t group>
TAUBOLTZ_INLINE std::uint64_t spread(std::uint64_t word) {
  constexpr std::uint64_t one = (1U << group) - 1, two = one << group | one, four = two << 2 * group | two;
  constexpr std::uint64_t halves = 0x0000000100000001, quarters = 0x0001000100010001;
  word = (word & four) | (word >> 4 * group) << 32U;
  word = (word & two * halves) | (word >> 2 * group & two * halves) << 16U;
  word = (word & one * quarters) | (word >> group & one * quarters) << 8U;
  return word * (sizeof(Vec) / 8);
}

struct Pass {
  const std::uint64_t* words;  // One a row, spread.
  ConstReals source;
  Reals target;
  ConstReals ahead;  // What the next pass needs. A row of it is fetched with each row of bits.
};

template <size_t group, size_t vectors, size_t groups>
[[gnu::noinline]] void look_up(const Pass& pass, const Tables<group, vectors>& tables) {
  const auto [words, sources, targets, ahead] = pass;
  const float *source = sources.data, *next = ahead.data;
  float* target = targets.data;
  for (size_t row = 0; row < targets.rows; ++row) {
    if (row < ahead.rows) {
      for (size_t i = 0; i < vectors * lanes; i += 16) __builtin_prefetch(next + i, 0, 2);
      next += ahead.stride;
    }
    std::uint64_t word = words[row];
    Vec sums[vectors];
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; ++v) sums[v] = load(source + v * lanes);
#pragma GCC unroll 8
    for (size_t g = 0; g < groups; ++g) {
      const char* entry = reinterpret_cast<const char*>(tables) + 8 * (word >> g % 2 * 8 & 255U);
      if (g % 2 == 1) word >>= 16U;
      asm("" : "+r"(word));  // Keeps it to one shift for two bytes.
#pragma GCC unroll 8
      for (size_t v = 0; v < vectors; ++v) {
        sums[v] += load(entry + (g * vectors + v) * sizeof tables[0][0]);
      }
    }
#pragma GCC unroll 8
    for (size_t v = 0; v < vectors; ++v) store(target + v * lanes, sums[v]);
    source += sources.stride;
    target += targets.stride;
  }
}

// Adds depths `first` to `last` to one tile of columns.
template <size_t group, size_t vectors>
void multiply_by_tables(const Product& p, const std::uint64_t* words, size_t column, size_t first,
                        size_t last) {
  constexpr size_t step = pass_groups * group, width = vectors * lanes;
  alignas(64) Tables<group, vectors> tables;
  for (auto& of_group : tables) {
    for (auto& table : of_group) table[0] = Vec{};
  }
  const Reals target{p.out.data + column, p.out.stride, p.out.rows, width};
  const auto right_at = [&](size_t k, size_t left) -> ConstReals {
    if (p.right_transposed) return {p.right + left * p.right_stride + k, p.right_stride, width};
    return {p.right + k * p.right_stride + left, p.right_stride, step};
  };
  for (size_t k = first; k < last; k += step, words += target.rows) {
    Pass pass{words, target, target, right_at(k + step, column)};
    if (k == 0 && p.start != nullptr) pass.source = {p.start + column};
    if (k + step >= last) {
      pass.ahead = p.start != nullptr ? right_at(first, column + width)
                                      : ConstReals{target.data + width, target.stride, target.rows};
    }
    const size_t groups = (least(step, last - k) + group - 1) / group;
    tabulate<group, vectors>(p, k, column, groups, tables);
    if (groups <= 2) {
      look_up<group, vectors, 2>(pass, tables);
    } else if (groups <= 4) {
      look_up<group, vectors, 4>(pass, tables);
    } else {
      look_up<group, vectors, pass_groups>(pass, tables);
    }
  }
}

// For sparse bits: adds the rows that are set, in the tables' order, so the result is the same.
template <size_t group, size_t vectors>
void multiply_by_rows(const Product& p, size_t column) {
  constexpr size_t step = group == 4 ? 64 : 40;  // Whole groups and whole bytes.
  for (size_t row = 0; row < p.out.rows; ++row) {
    float* target = p.out[row] + column;
    const float* source = p.start != nullptr ? p.start + column : target;
    Vec sums[vectors], part[vectors];
    for (size_t v = 0; v < vectors; ++v) sums[v] = load(source + v * lanes);
    for (size_t k = 0; k < p.bits.width; k += step) {
      std::uint64_t word = word_at(p.bits[row], k, least(step, p.bits.width - k));
      const auto take = [&] {
        const auto bit = static_cast<size_t>(__builtin_ctzll(word));
        word &= word - 1;
        return p.right + (k + bit) * p.right_stride + column;
      };
      while (word != 0) {
        const std::uint64_t in_group = ((std::uint64_t{1} << group) - 1)
                                       << (__builtin_ctzll(word) / group * group);
        const float* right = take();
        for (size_t v = 0; v < vectors; ++v) part[v] = load(right + v * lanes);
        while ((word & in_group) != 0) {
          right = take();
          for (size_t v = 0; v < vectors; ++v) part[v] += load(right + v * lanes);
        }
        for (size_t v = 0; v < vectors; ++v) sums[v] += part[v];
      }
    }
    for (size_t v = 0; v < vectors; ++v) store(target + v * lanes, sums[v]);
  }
}

// Compares the cycles of the two methods, from the density of a few rows.
inline bool is_sparse(const Product& p) {
  if (p.right_transposed || p.bits.width < 64) return false;
  const size_t step = p.bits.rows / 8 + 1;
  size_t ones = 0, looked_at = 0;
  for (size_t row = step / 2; row < p.bits.rows; row += step, ++looked_at) {
    for (size_t k = 0; k < p.bits.width; k += 64) {
      ones += static_cast<size_t>(__builtin_popcountll(load<std::uint64_t>(p.bits[row] + k / 8)));
    }
  }
  return 12 * ones * p.bits.rows < looked_at * p.bits.width * (p.bits.rows + 24);
}

// The bits are laid out in the order of the passes, a block at a time. A block is small enough for
// the next tile's part of either matrix to stay in cache.
template <size_t group>
void multiply_in_blocks(const Product& p, size_t columns) {
  constexpr size_t step = pass_groups * group, most_rows = 1024, most_words = 8192;
  std::uint64_t words[most_words];
  const size_t depth = p.bits.width, blocks = (p.out.rows + most_rows - 1) / most_rows;
  for (size_t block = 0; block < blocks; ++block) {
    const size_t top = p.out.rows * block / blocks, rows = p.out.rows * (block + 1) / blocks - top;
    Product part = p;
    part.out = p.out.slice(top, rows);
    const size_t block_depth = step * (rows <= most_words / 32 ? 32 : most_words / rows);
    for (size_t first = 0; first < depth; first += block_depth) {
      const size_t last = least(first + block_depth, depth);
      const ConstBits bits = p.bits.slice(top, rows);
      std::uint64_t* word = words;
      for (size_t k = first; k < last; k += step) {
        for (size_t row = 0; row < rows; ++row) *word++ = word_at(bits[row], k, least(step, last - k));
      }
      for (auto* each = words; each != word; ++each) *each = spread<group>(*each);
      for_each_tile<(512 >> group)>(0, columns, [&](auto vectors, size_t column) {
        multiply_by_tables<group, vectors.value>(part, words, column, first, last);
      });
    }
  }
}

template <size_t group>
void multiply_bits(const Product& p) {
  const size_t columns = round_up(p.out.width, row_padding);
  if (!is_sparse(p)) return multiply_in_blocks<group>(p, columns);
  for_each_tile<registers / 4 * lanes>(0, columns, [&](auto vectors, size_t column) {
    multiply_by_rows<group, vectors.value>(p, column);
  });
}

}  // namespace
}  // namespace tauboltz::simd
