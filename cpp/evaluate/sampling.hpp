// Runs chains from given rows, and hands their weighted states to the caller in batches.
#pragma once

#include "mcmc/job.hpp"
#include "models/table.hpp"

namespace tauboltz {

struct WeightedStates {
  std::vector<std::int64_t> chains;
  std::vector<float> weights, values;  // `values` has a row of sites for each entry.
};

struct Sampling {
  Plan plan;
  const Table& starts;  // A row a chain.
  ConstReals clamps;    // No rows, or a row a chain.
  size_t thinning = 1;  // Of a chain's states, every this many is kept.
  // Any thread may call it, several at once. Each chain's states come in order. It may be empty.
  std::function<void(const WeightedStates&)> collect;
  std::span<float> meeting_times;  // One a chain.

  // Runs the chains that this rank owns, and returns their sweeps.
  double run(Model& model, Stream stream, const Cluster& cluster, Team& team) const;
};

}  // namespace tauboltz
