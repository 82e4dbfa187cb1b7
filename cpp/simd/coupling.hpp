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

// A pair whose rows are not both drawn yet.
struct OpenPair {
  size_t row;
  float log_normalisers;  // p's over q's.
  bool p_is_open, q_is_open;
};

// Draws both rows from p. They stay open unless the draw is in the common part.
template <class T>
TAUBOLTZ_INLINE OpenPair try_common(const Pairs& pairs, size_t row, size_t width, View<T> out) {
  Stream stream = pairs.streams[row];
  const std::uint64_t key = stream.next();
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
    log_normalisers += log(above / below);
  }
  const float normalisers = sum_of_lanes(log_normalisers);
  const float chance = exp(min(splat(sum_of_lanes(log_ratio) + normalisers), Vec{}))[0];
  const bool differ = sign_bits(cast<Words>(differences != 0)) != 0;
  const bool is_open = differ & !(static_cast<float>(stream.uniform()) < common_share * chance);
  pairs.streams[row] = stream;
  return {row, normalisers, is_open, is_open};
}

// Draws each open row from its own law, with common numbers. It stays open in the common part.
template <class T>
TAUBOLTZ_INLINE void try_residuals(const Pairs& pairs, OpenPair& pair, size_t width, View<T> out) {
  Stream stream = pairs.streams[pair.row];
  const std::uint64_t key = stream.next();
  T unwanted[16];
  T* p_row = pair.p_is_open ? out[pair.row] : unwanted;
  T* q_row = pair.q_is_open ? out[pair.row + pairs.gap] : unwanted;
  Vec p_ratio{}, q_ratio{};
  for (size_t first = 0; first < width; first += 16) {
    unsigned p_all = 0, q_all = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 16; i += lanes) {
      const TwoLaws<T> laws(pairs.fields[pair.row], pairs.gap * pairs.fields.stride, first + i,
                            width);
      const Words words = random_words(key, first + i);
      const unsigned p_bits = draw_bits(laws.p, laws.p_odds, words);
      const unsigned q_bits = draw_bits(laws.q, laws.q_odds, words);
      p_ratio += laws.log_ratio(p_bits);
      q_ratio += laws.log_ratio(q_bits);
      p_all |= p_bits << i;
      q_all |= q_bits << i;
    }
    put(p_row, first * pair.p_is_open, p_all, least(width - first, 16));
    put(q_row, first * pair.q_is_open, q_all, least(width - first, 16));
  }
  const Vec both = choose(1, splat(sum_of_lanes(p_ratio) + pair.log_normalisers),
                          splat(-sum_of_lanes(q_ratio) - pair.log_normalisers));
  const unsigned common =
      bits_less(splat(static_cast<float>(stream.uniform())), common_share * exp(min(both, Vec{})));
  pair.p_is_open &= (common & 1U) != 0;
  pair.q_is_open &= (common & 2U) != 0;
  pairs.streams[pair.row] = stream;
}

template <class T>
TAUBOLTZ_INLINE void couple_in_rounds(const Pairs pairs, size_t width, View<T> out) {
  constexpr size_t most = 256;
  OpenPair open[most];
  for (size_t first = 0; first < pairs.count; first += most) {
    size_t n_open = 0;
    for (size_t i = first; i < least(first + most, pairs.count); ++i) {
      const OpenPair pair = try_common(pairs, pairs.firsts[i], width, out);
      open[n_open] = pair;
      n_open += pair.p_is_open;
    }
    while (n_open != 0) {
      const size_t count = n_open;
      n_open = 0;
      for (size_t i = 0; i < count; ++i) {
        OpenPair pair = open[i];
        try_residuals(pairs, pair, width, out);
        open[n_open] = pair;
        n_open += pair.p_is_open | pair.q_is_open;
      }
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
