// Annealed importance sampling (Neal 2001), in either direction.
#pragma once

#include "base/cluster.hpp"
#include "models/table.hpp"

namespace tauboltz {

struct Annealing {
  std::span<const float> betas;   // From 0 to 1, or from 1 to 0 for the reverse run.
  const Table* starts = nullptr;  // A row a chain. If null, chains start from the base.
  ConstReals clamps;              // No rows, or a row a chain.
  std::span<double> log_weights;  // Receives a chain's estimate of log Z(last) - log Z(first).
  Reals states;                   // If it has rows, receives the last states.

  // Runs the chains that this rank owns, and leaves the others' outputs alone.
  void run(Model& model, Stream stream, const Cluster& cluster, Team& team) const;
};

}  // namespace tauboltz
