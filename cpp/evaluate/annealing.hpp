// Annealed importance sampling (Neal 2001), in either direction.
#pragma once

#include "mcmc/driver.hpp"
#include "mcmc/population.hpp"

namespace tauboltz {

// Moves populations along a model's path. Each rank moves the chains that it owns.
struct Annealer {
  Model& model;
  const Cluster& cluster;
  Team& team;
  Driver& driver;
  size_t& steps;  // Counts those of every chain, on all ranks.

  // Chains with log weights of zero, each drawn from the base of its stratum.
  Population begin(const Matrix& bases, std::vector<size_t> strata, Stream stream) const;
  // The chains come at the first beta, and sweep at each later one. Their log weights gain an
  // estimate of log Z(last) - log Z(first). There are no clamps, or one a chain.
  void anneal(Population& chains, const Matrix& bases, std::span<const float> betas, Stream stream,
              ConstReals clamps = {}) const;
  // Sweeps at the model, which leaves the weights valid.
  void advance(Population& chains, size_t n_steps, Stream stream) const;
  // Any job on the population, with scans where they are cheap.
  void run(Job& job, Population& chains) const;
};

// What one step of one such chain counts as.
size_t step_sweeps(const Model& model);

// The model's own base, as that of a single stratum.
Matrix own_base(const Model& model);

}  // namespace tauboltz
