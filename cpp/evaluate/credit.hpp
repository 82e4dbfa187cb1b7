// Divides each end state among the strata that could have led to it.
#pragma once

#include <cmath>

#include "base/archive.hpp"
#include "mcmc/population.hpp"

namespace tauboltz {

// The log density of each visible state under each base: a row a state, a column a base.
Matrix log_densities(const Model& model, const States& visible, const Matrix& bases, Team& team);

// Any credits that add up to one over the strata leave the estimate of Z unbiased. The best are in
// proportion to how many of each stratum's chains end near the state (Veach and Guibas 1995). Here
// a stratum's density of ends is taken as a power of that of independent sites fitted to them,
// times a constant, and as zero where that is far below its value at any of them.
class Credit {
 public:
  explicit Credit(size_t n_strata = 1) : offsets_(n_strata), floors_(n_strata, -INFINITY) {}
  // A logistic regression of a pilot's strata on its ends. The weights are not yet credited.
  Credit(const Matrix& densities, const Population& pilot);

  // The log of a stratum's credit for a state, where the strata have these shares of the chains.
  double of(size_t stratum, const float* densities, std::span<const double> shares) const;
  void scale(size_t stratum, double factor) { offsets_[stratum] += std::log(factor); }
  void keep(std::span<const size_t> strata);

  void save(Archive& archive) const;
  void load(const Archive& archive);  // Of as many strata as it has.

 private:
  double power_ = 1;
  std::vector<double> offsets_, floors_;
};

}  // namespace tauboltz
