// Adam's step, in one pass over the parameters.
#pragma once

#include "simd/vector.hpp"

namespace tauboltz::simd {
namespace {

inline void adam(const AdamStep& step) {
  const AdamStep s = step;
  for (size_t i = 0; i < s.size; i += lanes) {
    const Vec gradient = s.damping * load(s.gradient + i);
    const Vec mean = s.mean_decay * load(s.means + i) + (1 - s.mean_decay) * gradient;
    const Vec square =
        s.square_decay * load(s.squares + i) + (1 - s.square_decay) * gradient * gradient;
    store(s.means + i, mean);
    store(s.squares + i, square);
    store(s.gradient + i, s.scale * mean / (sqrt(square) + s.floor));
  }
}

}  // namespace
}  // namespace tauboltz::simd
