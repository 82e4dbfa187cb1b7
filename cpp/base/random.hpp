// Counter-based random streams, keyed by what they are for and never by who runs them.
#pragma once

#include <cstdint>

namespace tauboltz {

// The numbers are part of what a seed means: add to the end.
enum class Purpose : std::uint8_t {
  chain,
  lagging_chain,
  start,
  shuffle,
  binarize,
  pilot,
  missing,
  reference,
  scout,
  cluster,
  renewal,
};

// SplitMix64 (Steele, Lea and Flood 2014). Members are always inlined, as in base/view.hpp.
struct Stream {
  std::uint64_t counter = 0;

  [[gnu::always_inline]] std::uint64_t next() {
    std::uint64_t x = counter += 0x9E3779B97F4A7C15ULL;
    x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9ULL;
    x = (x ^ (x >> 27U)) * 0x94D049BB133111EBULL;
    return x ^ (x >> 31U);
  }

  // In (0, 1), on a grid of 2^-52.
  [[gnu::always_inline]] double uniform() {
    return (static_cast<double>(static_cast<std::int64_t>(next() >> 12U)) + 0.5) * 0x1p-52;
  }

  // An independent stream for each key; this one does not move.
  [[gnu::always_inline]] Stream child(std::uint64_t key) const {
    Stream parent = *this;
    Stream mixed{parent.next() ^ (key * 0xD1342543DE82EF95ULL)};
    return {mixed.next()};
  }
  [[gnu::always_inline]] Stream child(Purpose purpose) const {
    return child(~static_cast<std::uint64_t>(purpose));
  }
};

}  // namespace tauboltz
