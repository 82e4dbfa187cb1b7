// The strata and the sizes of coupled rounds of annealing.
#pragma once

#include "estimators/pilot.hpp"
#include "evaluate/rounds.hpp"

namespace tauboltz {

class RoundTuner {
 public:
  // An update with fewer draws than this has too few chains in a round to fill the strata.
  static constexpr double least_draws = 64;
  // What so many draws of the easiest model cost.
  static double least_sweeps(const Model& model, double draws);

  // Returns nothing if the least update does not fit in the budget, which may be infinite. `last`
  // is the result of the search before, if there is one.
  static std::optional<RoundTuner> search(const Pilot& pilot, double budget,
                                          const std::optional<RoundTuner>& last);
  RoundTuner(const Archive& archive, const Model& model);

  // Whether the parameters have changed since the search.
  bool is_outdated(const Model& model) const;
  // What a mean as precise as so many exact draws costs.
  double sweeps_for(double draws) const;
  // The number of pairs for an update, and the exact draws that each is worth.
  std::pair<size_t, double> count_pairs(const UnbiasedSettings& settings, size_t batch_size) const;
  // That number, and their plan.
  std::pair<size_t, RoundPlan> plan(const UnbiasedSettings& settings, size_t batch_size) const;
  const Strata& strata() const { return strata_; }
  // Takes in a finished update.
  void observe(const Meetings& meetings);

  void save(Archive& archive) const;

 private:
  RoundTuner(const Pilot& pilot, double effort, bool evenly, Stream stream);

  Strata strata_;
  double n_steps_ = 0, step_sweeps_ = 0, chains_per_draw_ = 1;
  double fingerprint_ = 0;  // Of the parameters at the search.
};

}  // namespace tauboltz
