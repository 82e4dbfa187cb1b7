// Computes a layer's fields from those of a nearby state, where that is cheaper than a product.
#pragma once

#include "mcmc/chains.hpp"
#include "models/sweep_weights.hpp"
#include "simd/kernels.hpp"

namespace tauboltz {

// Few units flip in a sweep of a trained model. The result is the same either way, to the last bit.
class FlipTracker {
 public:
  // Call when the weights or the chains' tags may have changed.
  void forget() { known_.clear(); }

  // Writes the fields that the chains' states give, except perhaps those of spent pairs.
  void compute(const States& states, const Chains& chains, const SweepWeights::Direction& direction,
               Reals out, Team& team);
  // Whether so many units have flipped that coarse weights are the cheaper way to draw. If so, the
  // states are noted without their fields.
  bool skips_if_far(const States& states, const Chains& chains);

 private:
  enum class Known : std::uint8_t { nothing, state, fields };
  struct Route {
    size_t row, n_flips;
    simd::Flips flips;
  };

  void make_room(const States& states, const Chains& chains);
  void find_routes(const States& states, const Chains& chains, const float* bias);
  void sort_routes(size_t depth);

  States states_, zeros_;  // By tag, each row's last state...
  Matrix fields_;          // ...and its fields.
  std::vector<Known> known_;
  std::vector<Route> routes_;
  std::vector<simd::Flips> near_;
  size_t n_near_flips_ = 0;
  std::vector<size_t> far_;
  States far_states_;
};

}  // namespace tauboltz
