// What the tuners of the unbiased estimator are given.
#pragma once

#include <optional>

#include "estimators/estimator.hpp"

namespace tauboltz {

// What the user fixed. The rest is tuned.
struct UnbiasedSettings {
  std::optional<size_t> n_chains, lag, burn_in, length, max_steps;
  std::vector<float> ladder;
  double budget = 0;  // Sweeps an update.
  bool starts_from_data = false;
  bool may_couple_sweeps = true, may_couple_rounds = false;
  double least_fits = 1;     // How often the least update must fit in the budget, or it gives up.
  bool may_give_up = false;  // If not, pilots go on until pairs meet, whatever that costs.
};

// Where pilots run.
struct Pilot {
  Model& model;
  const Rows& anchors;
  Stream stream;
  Team& team;
  const Cluster& cluster;
  Driver& driver;
  double& sweeps;
};

// A pair that has used this many budgets is given up, if there is an estimator to fall back on.
inline constexpr double patience = 60;
// The couplings are compared by what a mean as precise as this many exact draws costs.
inline constexpr double compared_draws = 16;

inline size_t whole(double count) {
  return static_cast<size_t>(std::clamp(std::ceil(count), 1.0, 1e11));
}

}  // namespace tauboltz
