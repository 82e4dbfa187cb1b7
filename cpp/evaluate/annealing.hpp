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
  const Matrix* bases = nullptr;  // A row a stratum. If null, all chains have the model's base.
  ConstReals clamps;              // No rows, or a row a chain.

  // Chains with log weights of zero, drawn from the bases of these strata.
  Population begin(std::vector<size_t> strata, Stream stream) const;
  // The chains come at the first beta, and make a sweep at each. Their log weights gain an estimate
  // of log Z(last) - log Z(first).
  void run(Population& chains, std::span<const float> betas, Stream stream) const;

  const float* base(size_t stratum) const {
    return bases != nullptr ? (*bases)[stratum] : model.base.data();
  }
};

}  // namespace tauboltz
