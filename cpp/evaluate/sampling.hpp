// Runs chains from given rows, and hands their weighted states to the caller in batches.
#pragma once

#include "mcmc/job.hpp"
#include "models/table.hpp"

namespace tauboltz {

struct WeightedStates {
  std::vector<std::int64_t> chains;
  std::vector<float> weights, values;  // `values` has a row of sites for each entry.
};

// Decodes the states that a job emits, and hands them over in batches of bounded size.
class Collector {
 public:
  // Any thread may call it, several at once. Each chain's states come in order.
  using Collect = std::function<void(const WeightedStates&)>;

  Collector(const Units& units, Collect collect) : units_(units), collect_(std::move(collect)) {}

  void add(size_t tally, const Rows& rows, std::span<const Emitted> emitted);
  void finish();

 private:
  void hand_over(WeightedStates& states) const;

  const Units& units_;
  Collect collect_;
  std::array<WeightedStates, most_tallies> tallies_;
};

struct Sampling {
  Plan plan;
  const Table& starts;             // A row a chain.
  ConstReals clamps;               // No rows, or a row a chain.
  Job::Emit emit;                  // It may be empty.
  std::span<float> meeting_times;  // One a chain.

  // Runs the chains that this rank owns, and returns their sweeps.
  double run(Model& model, Stream stream, const Cluster& cluster, Team& team) const;
};

}  // namespace tauboltz
