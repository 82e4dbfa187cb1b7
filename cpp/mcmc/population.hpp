// Chains between jobs: their states, and the weights and strata of those that anneal.
#pragma once

#include "mcmc/job.hpp"

namespace tauboltz {

// Chain `first + i` has the `rungs` rows from i x rungs on. Every rank has room for every chain,
// but moves only those whose ids it puts into a job.
struct Population {
  Rows rows;
  size_t rungs = 1, first = 0;
  std::vector<double> log_weights;  // One a chain, or empty if the chains are not weighted.
  std::vector<size_t> strata;       // Each chain's row among some bases, or empty.

  size_t size() const { return rows.size() / rungs; }

  // Makes the job's chains start from these. If it has more rungs, each starts as the coldest.
  void start(Job& job) const;
  // Makes the job's chains end here, and add what they gain by annealing to the log weights.
  void receive(Job& job);
  void keep(size_t id, const Rows& source, size_t row) {
    rows.copy((id - first) * rungs, source, row, rungs);
  }

  // Gives every rank the states and weights of the chains that the others own, but not the fields.
  void share(const Units& units, const Cluster& cluster);
};

}  // namespace tauboltz
