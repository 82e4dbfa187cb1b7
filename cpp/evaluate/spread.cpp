// Weighted variances, with the usual correction for few chains.
#include "evaluate/spread.hpp"

#include <cmath>

#include "evaluate/enumeration.hpp"

namespace tauboltz {

std::vector<double> normalised(std::span<const double> log_weights, double power) {
  std::vector<double> weights(log_weights.size());
  std::ranges::transform(log_weights, weights.begin(), [&](double x) { return power * x; });
  const double total = log_sum_exp(weights);
  for (double& weight : weights) {
    weight =
        std::isfinite(total) ? std::exp(weight - total) : 1 / static_cast<double>(weights.size());
  }
  return weights;
}

std::vector<size_t> spread_evenly(std::span<const double> shares, size_t count, double offset) {
  std::vector<size_t> chosen(count);
  size_t index = 0;
  double passed = shares[0];
  for (size_t i = 0; i < count; ++i) {
    const double point = (static_cast<double>(i) + offset) / static_cast<double>(count);
    while (passed < point && index + 1 < shares.size()) passed += shares[++index];
    chosen[i] = index;
  }
  return chosen;
}

std::vector<double> by_stratum(const Population& chains, std::span<const double> values) {
  std::vector<double> totals(chains.strata.back() + 1);
  for (size_t id = 0; id < values.size(); ++id) totals[chains.strata[id]] += values[id];
  return totals;
}

Spread::Spread(const Population& chains, bool evenly)
    : chains_(chains),
      masses_(by_stratum(chains, normalised(chains.log_weights))),
      shares_(normalised(chains.log_weights, 0.5)),
      freedoms_(masses_.size()) {
  if (evenly) std::ranges::fill(masses_, 1 / static_cast<double>(masses_.size()));
  const std::vector<double> totals = by_stratum(chains, shares_);
  for (size_t id = 0; id < shares_.size(); ++id) {
    if (shares_[id] > 0) shares_[id] /= totals[chains.strata[id]];
    freedoms_[chains.strata[id]] += shares_[id] * (1 - shares_[id]);
  }
}

std::vector<double> Spread::sums_of_squares(std::span<const double> values) const {
  std::vector<double> means(masses_.size()), sums(masses_.size());
  for (size_t id = 0; id < shares_.size(); ++id) {
    if (shares_[id] > 0) means[chains_.strata[id]] += shares_[id] * values[id];
  }
  for (size_t id = 0; id < shares_.size(); ++id) {
    const double miss = values[id] - means[chains_.strata[id]];
    if (shares_[id] > 0) sums[chains_.strata[id]] += shares_[id] * miss * miss;
  }
  return sums;
}

double Spread::mean_variance(std::span<const double> values) const {
  const std::vector<double> sums = sums_of_squares(values);
  double total = 0;
  for (size_t i = 0; i < sums.size(); ++i) {
    if (freedoms_[i] > 0) total += masses_[i] * sums[i] / freedoms_[i];
  }
  return total;
}

std::vector<double> Spread::variances(std::span<const double> values) const {
  constexpr double prior_chains = 2;
  const double mean = mean_variance(values);
  std::vector<double> found = sums_of_squares(values);
  for (size_t i = 0; i < found.size(); ++i) {
    const double count = 1 / (1 - freedoms_[i]);
    found[i] = (count * found[i] + prior_chains * mean) / (count - 1 + prior_chains);
  }
  return found;
}

}  // namespace tauboltz
