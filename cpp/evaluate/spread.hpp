// Sums and variances within the strata of a weighted population, whose chains are in their order.
#pragma once

#include "mcmc/population.hpp"

namespace tauboltz {

// The weights to that power, as shares. They are even if none is a positive number.
std::vector<double> normalised(std::span<const double> log_weights, double power = 1);

// Systematic sampling: `count` rising indices, each in proportion to its share on average over an
// offset that is uniform in (0, 1).
std::vector<size_t> spread_evenly(std::span<const double> shares, size_t count, double offset);

std::vector<double> by_stratum(const Population& chains, std::span<const double> values);

// Chains count by the root of their weights. That leaves a normal law's variance as it is, but
// ignores the chains that strayed into some light mode.
class Spread {
 public:
  // If `evenly`, all strata count as if they had the same mass.
  Spread(const Population& chains, bool evenly);

  // The variance of a value within a stratum, averaged by the strata's masses.
  double mean_variance(std::span<const double> values) const;
  // That of each stratum, which leans towards the mean where it has few chains.
  std::vector<double> variances(std::span<const double> values) const;

 private:
  std::vector<double> sums_of_squares(std::span<const double> values) const;

  const Population& chains_;
  std::vector<double> masses_;
  std::vector<double> shares_;    // Each chain's, of its stratum.
  std::vector<double> freedoms_;  // Each stratum's: 1 - 1 / its effective number of chains.
};

}  // namespace tauboltz
