// The one loop over steps, for any kernel: a block of chains that one thread moves together.
#pragma once

#include "mcmc/job.hpp"
#include "mcmc/kernel.hpp"
#include "mcmc/tempering.hpp"

namespace tauboltz {

// A chain's path does not depend on which others are in its crew. Nor does the order in which one
// tally's states are emitted, as long as the tally is not divided.
class Crew {
 public:
  explicit Crew(const Model& model);

  // Tally i has the ids from tally_starts[i] up to tally_starts[i + 1].
  void assign(const Job& job, std::span<const size_t> tally_starts);
  void begin(std::span<const size_t> ids, Team& team);
  // Does all that the present states call for, and returns whether any chain is to go on.
  bool settle();
  void step(Team& team);

  // Whether there are two tallies or more, with enough work left to be worth a hand-over.
  bool can_share() const;
  // Gives about half of the chains to an idle crew. It comes between `settle` and `step`.
  void share_with(Crew& other);

  double sweeps() const { return sweeps_; }  // Since `assign`.

 private:
  // Weighs annealing chains for the change of beta.
  void move_to(float beta);
  void pair_up();
  void merge_met_pairs();
  void repack(size_t n_pairs);
  void emit_states();
  size_t tally_of(size_t id) const;
  std::pair<size_t, size_t> id_range() const;

  const Model& model_;
  const Job* job_ = nullptr;
  std::span<const size_t> tally_starts_;
  Chains chains_, spare_;
  std::unique_ptr<Kernel> kernel_;
  Exchanger exchanger_;
  Matrix scratch_;
  std::vector<float> next_betas_;
  std::vector<double> gains_;
  std::vector<size_t> order_, met_;
  std::vector<Emitted> emitted_;
  size_t step_ = 0;
  double sweeps_ = 0;
};

}  // namespace tauboltz
