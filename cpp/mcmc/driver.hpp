// Shares a job's chains out among the threads.
#pragma once

#include "mcmc/crew.hpp"

namespace tauboltz {

// Keeps its buffers from one job to the next. Memory does not grow with the meeting time.
class Driver {
 public:
  explicit Driver(Model& model) : model_(model) {}

  // Returns the sweeps made, counting every rung of every chain.
  double run(const Job& job, Team& team);

 private:
  size_t count_tallies(const Job& job, double work) const;
  size_t most_crew_chains(const Plan& plan) const;

  Model& model_;
  std::vector<std::unique_ptr<Crew>> crews_;  // One a thread.
  std::vector<size_t> tally_starts_;
};

}  // namespace tauboltz
