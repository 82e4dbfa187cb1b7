// The settings of pairs of chains whose Gibbs sweeps are coupled.
#pragma once

#include "estimators/pilot.hpp"

namespace tauboltz {

// A way to move chains, and how well it does.
struct Moves {
  double rungs = 4;  // Tried first, since one rung can take for ever to fail.
  double scans = 0;
  double cost = 4;           // Sweeps a step.
  double meeting_steps = 1;  // Within which nearly all pairs meet.

  // The least budget that they fit in, which buys about the compared number of draws.
  double least_budget() const;
};

class SweepTuner {
 public:
  enum class Pace : std::uint8_t { timely, late, hopeless };

  explicit SweepTuner(const UnbiasedSettings& settings);

  // The best moves that fit in the budget, if any do. A pilot cannot make those in use look much
  // better than they were.
  std::optional<Moves> search(const Pilot& pilot, double budget, bool are_in_use) const;
  // Takes the moves to need this whole budget.
  void assume(double budget);
  // Whether a pair of an update that used the plan stayed apart for many lags.
  bool is_late(const Stats& stats) const;
  // Takes in an update that used the plan.
  Pace observe(const Stats& stats);

  Plan plan() const;
  size_t count_pairs(const Plan& plan, size_t batch_size) const;

  Moves moves;
  double steps_apart = 10;  // The mean over the last update's pairs.

 private:
  Plan plan_for(const Moves& tried) const;
  std::vector<Moves> candidates(const Model& model) const;

  UnbiasedSettings settings_;
};

}  // namespace tauboltz
