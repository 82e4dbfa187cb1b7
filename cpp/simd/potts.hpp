// Draws, means and log-partitions of Potts units.
#pragma once

#include "simd/functions.hpp"
#include "simd/rows.hpp"

namespace tauboltz::simd {
namespace {

// The unnormalised probabilities of a vector of sites, scaled so that the largest is 1.
struct Softmax {
  Vec largest, sum{};
  Vec terms[most_potts_states];

  TAUBOLTZ_INLINE Softmax(const float* fields, size_t sites, size_t states) {
    largest = load(fields);
    for (size_t a = 1; a < states; ++a) largest = max(largest, load(fields + a * sites));
    for (size_t a = 0; a < states; ++a) sum += terms[a] = exp(load(fields + a * sites) - largest);
  }
};

inline void potts_draw(ConstReals fields, size_t sites, Stream* streams, Bits out) {
  const size_t states = fields.width / sites;
  for (size_t row = 0; row < fields.rows; ++row) {
    const std::uint64_t key = streams[row].next();
    __builtin_memset(out[row], 0, out.stride);
    for (size_t site = 0; site < sites; site += lanes) {
      const Softmax softmax(fields[row] + site, sites, states);
      // Just under 1, or the rounded product could reach the sum and choose an impossible state.
      const Vec point = min(uniform(random_words(key, site)), splat(1 - 0x1p-23F)) * softmax.sum;
      unsigned open = (1U << least(lanes, sites - site)) - 1;
      Vec passed{};
      for (size_t a = 0; a < states; ++a) {
        passed += softmax.terms[a];
        const unsigned chosen = a + 1 < states ? bits_less(point, passed) & open : open;
        open ^= chosen;
        // Whole aligned words, so that each load can take the last store's value.
        const size_t unit = a * sites + site;
        const std::uint64_t placed = std::uint64_t{chosen} << (unit % 32);
        std::uint8_t* word = out[row] + unit / 32 * 4;
        store(word, load<std::uint32_t>(word) | static_cast<std::uint32_t>(placed));
        if (unit % 32 + least(lanes, sites - site) > 32) {
          store(word + 4,
                load<std::uint32_t>(word + 4) | static_cast<std::uint32_t>(placed >> 32U));
        }
      }
    }
  }
}

inline void potts_mean(Reals fields, size_t sites, const float* weights) {
  const size_t states = fields.width / sites;
  for (size_t row = 0; row < fields.rows; ++row) {
    for (size_t site = 0; site < sites; site += lanes) {
      const Softmax softmax(fields[row] + site, sites, states);
      const Vec scale = weights[row] / softmax.sum;
      for (size_t a = 0; a < states; ++a) {
        const Vec mean = scale * softmax.terms[a];
        __builtin_memcpy(fields[row] + a * sites + site, &mean, 4 * least(lanes, sites - site));
      }
    }
    for (size_t i = fields.width; i < round_up(fields.width, row_padding); ++i) fields[row][i] = 0;
  }
}

inline void potts_log_partition(ConstReals fields, size_t sites, double* out) {
  for (size_t row = 0; row < fields.rows; ++row) {
    Total total;
    for (size_t site = 0; site < sites; site += lanes) {
      const Softmax softmax(fields[row] + site, sites, fields.width / sites);
      total.add(inside(softmax.largest, site, sites));
      total.add(inside(log(softmax.sum), site, sites));
    }
    out[row] = total.value();
  }
}

}  // namespace
}  // namespace tauboltz::simd
