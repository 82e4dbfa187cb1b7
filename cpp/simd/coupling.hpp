// The maximal coupling of units/coupling.cpp for layers of two-state units, with each try fused
// into one pass. Pairs take their tries in rounds, so that no branch depends on a draw.
#pragma once

#include "simd/two_states.hpp"

namespace tauboltz::simd {
namespace {

// One vector of units under the laws p and q of a pair's two rows.
template <class T>
struct TwoLaws {
  Vec p, q, p_odds, q_odds;  // The log odds, and the odds of the less likely states.

  TAUBOLTZ_INLINE TwoLaws(const float* fields, size_t distance, size_t first, size_t width)
      : p(inside(log_odds<T>(fields + first), first, width)),
        q(inside(log_odds<T>(fields + distance + first), first, width)),
        p_odds(lesser_odds(p)),
        q_odds(lesser_odds(q)) {}

  // log q - log p of these states, but for the normalisers 1 + odds. It is zero where a state is
  // the likelier one under both laws, so the sum over a layer has no large terms to cancel.
  TAUBOLTZ_INLINE Vec log_ratio(unsigned bits) const {
    return choose(bits, min(q, Vec{}) - min(p, Vec{}), max(p, Vec{}) - max(q, Vec{}));
  }
};

// The pairs whose rows are not both drawn yet. Each has two tests, for its rows of p and of q: a
// row stays open while its draw falls in the common part of the laws.
struct OpenPairs {
  static constexpr size_t most = 1024;

  struct Pair {
    size_t row;
    float log_normalisers;  // p's over q's.
    unsigned open;          // A bit for each row.
  } pairs[most];
  alignas(64) float log_ratios[2 * most], uniforms[2 * most];

  // Which rows' draws are in the common part, for the pairs from `first` on that fill a vector.
  TAUBOLTZ_INLINE unsigned test(size_t first) const {
    return bits_less(load(uniforms + 2 * first),
                     common_share * exp(min(load(log_ratios + 2 * first), Vec{})));
  }

  // Keeps the pairs for which still_open(pair's open rows, its tests) is not zero.
  template <class StillOpen>
  TAUBOLTZ_INLINE size_t sift(size_t count, const StillOpen& still_open) {
    size_t kept = 0;
    for (size_t first = 0; first < count; first += lanes / 2) {
      unsigned common = test(first);
      for (size_t i = first; i < least(first + lanes / 2, count); ++i, common >>= 2U) {
        const unsigned open = still_open(pairs[i].open, common);
        pairs[kept] = {pairs[i].row, pairs[i].log_normalisers, open};
        kept += open != 0 ? 1 : 0;
      }
    }
    return kept;
  }
};

// The key of a try's draws. Its test's uniform has 24 bits, and more near zero.
TAUBOLTZ_INLINE std::uint64_t begin_try(Stream& stream, float* uniforms) {
  Stream next = stream;
  const std::uint64_t key = next.next();
  uniforms[0] = uniforms[1] =
      static_cast<float>(static_cast<std::int64_t>(next.next() >> 1U | 1U)) * 0x1p-63F;
  stream = next;
  return key;
}

// Draws both rows from p. Equal laws leave nothing open.
template <class T>
TAUBOLTZ_INLINE void try_common(const Pairs& pairs, size_t row, size_t width, View<T> out,
                                OpenPairs& open, size_t place) {
  const std::uint64_t key = begin_try(pairs.streams[row], open.uniforms + 2 * place);
  Vec log_ratio{}, log_normalisers{};
  Words differences{};
  for (size_t start = 0; start < width; start += 64 * lanes) {
    Vec above = splat(1), below = splat(1);
    for (size_t first = start; first < least(width, start + 64 * lanes); first += 16) {
      unsigned all = 0;
#pragma GCC unroll 4
      for (size_t i = 0; i < 16; i += lanes) {
        const TwoLaws<T> laws(pairs.fields[row], pairs.gap * pairs.fields.stride, first + i, width);
        const unsigned bits = draw_bits(laws.p, laws.p_odds, random_words(key, first + i));
        log_ratio += laws.log_ratio(bits);
        above += above * laws.p_odds;
        below += below * laws.q_odds;
        differences |= cast<Words>(laws.p) ^ cast<Words>(laws.q);
        all |= bits << i;
      }
      put(out[row], first, all, least(width - first, 16));
      put(out[row + pairs.gap], first, all, least(width - first, 16));
    }
    log_normalisers += width <= lanes ? log_near_one(above, below) : log(above / below);
  }
  const float normalisers = sum_of_lanes(log_normalisers);
  open.log_ratios[2 * place] = sum_of_lanes(log_ratio) + normalisers;
  open.pairs[place] = {row, normalisers, sign_bits(cast<Words>(differences != 0)) != 0 ? 3U : 0U};
}

// Draws each open row from its own law, with common numbers.
template <class T>
TAUBOLTZ_INLINE void try_residuals(const Pairs& pairs, size_t width, View<T> out, OpenPairs& open,
                                   size_t place) {
  const auto [row, log_normalisers, open_rows] = open.pairs[place];
  const std::uint64_t key = begin_try(pairs.streams[row], open.uniforms + 2 * place);
  // A closed row's draws go nowhere. That is arithmetic, since a branch would be guessed wrong.
  T unwanted[16];
  T* const targets[] = {unwanted, out[row], out[row + pairs.gap]};
  Vec p_ratio{}, q_ratio{};
  for (size_t first = 0; first < width; first += 16) {
    unsigned p_all = 0, q_all = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 16; i += lanes) {
      const TwoLaws<T> laws(pairs.fields[row], pairs.gap * pairs.fields.stride, first + i, width);
      const Words words = random_words(key, first + i);
      const unsigned p_bits = draw_bits(laws.p, laws.p_odds, words);
      const unsigned q_bits = draw_bits(laws.q, laws.q_odds, words);
      p_ratio += laws.log_ratio(p_bits);
      q_ratio += laws.log_ratio(q_bits);
      p_all |= p_bits << i;
      q_all |= q_bits << i;
    }
    put(targets[open_rows & 1U], first * (open_rows & 1U), p_all, least(width - first, 16));
    put(targets[open_rows & 2U], first * (open_rows >> 1U), q_all, least(width - first, 16));
  }
  open.log_ratios[2 * place] = sum_of_lanes(p_ratio) + log_normalisers;
  open.log_ratios[2 * place + 1] = -sum_of_lanes(q_ratio) - log_normalisers;
}

template <class T>
TAUBOLTZ_INLINE void couple_in_rounds(const Pairs pairs, size_t width, View<T> out) {
  OpenPairs open;
  const size_t used = round_up(2 * least(pairs.count, OpenPairs::most), lanes);
  for (size_t i = 0; i < used; i += lanes) {
    store(open.log_ratios + i, Vec{});
    store(open.uniforms + i, Vec{});
  }
  for (size_t first = 0; first < pairs.count; first += OpenPairs::most) {
    size_t count = least(pairs.count - first, OpenPairs::most);
    for (size_t i = 0; i < count; ++i)
      try_common(pairs, pairs.firsts[first + i], width, out, open, i);
    count =
        open.sift(count, [](unsigned rows, unsigned common) { return rows & ((common & 1U) - 1); });
    while (count != 0) {
      for (size_t i = 0; i < count; ++i) try_residuals(pairs, width, out, open, i);
      count = open.sift(count, [](unsigned rows, unsigned common) { return rows & common; });
    }
  }
}

template <class T>
void couple_two_states(const Pairs& pairs, View<T> out) {
  const size_t width = pairs.fields.width;
  // The same code twice: knowing that a row is this narrow, the compiler drops its loops.
  if (width > 0 && width <= 16) return couple_in_rounds(pairs, width, out);
  couple_in_rounds(pairs, width, out);
}

}  // namespace
}  // namespace tauboltz::simd
