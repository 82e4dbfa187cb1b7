// Decides when pilots run, and which coupling the unbiased estimator uses until the next.
#pragma once

#include "estimators/round_tuner.hpp"
#include "estimators/sweep_tuner.hpp"

namespace tauboltz {

class Tuner {
 public:
  explicit Tuner(UnbiasedSettings settings);

  const UnbiasedSettings& settings() const { return settings_; }
  // Runs a pilot if one is due. An interrupted pilot changes nothing.
  void refresh(const Pilot& pilot);
  // Takes in a finished update, whichever estimator made it. The meetings are those of its rounds.
  void observe(const Stats& stats, const Meetings& meetings);

  // The fallback, if no pairs are expected to meet within the budget.
  Source source() const;
  const SweepTuner& sweeps() const { return sweeps_; }
  const RoundTuner& rounds() const;  // Only if they are the source.
  // About what an update costs.
  double planned_sweeps(size_t batch_size) const;

  void save(Archive& archive) const;
  void load(const Archive& archive, const Model& model);

 private:
  struct Found {
    std::optional<Moves> moves;
    std::optional<RoundTuner> rounds;
  };

  bool is_due(const Model& model) const;
  std::optional<Moves> search_sweeps(const Pilot& pilot) const;
  Found search_both(const Pilot& pilot) const;

  UnbiasedSettings settings_;
  SweepTuner sweeps_;
  std::optional<RoundTuner> rounds_;  // If they are in use.
  bool is_feasible_ = true;
  double sweeps_to_pilot_ = 0;  // Still to be made before the next.
  double updates_ = 0, last_pilot_ = 0;
};

// Takes over the fallback, which may be null.
std::unique_ptr<Estimator> make_unbiased(UnbiasedSettings settings,
                                         std::unique_ptr<Estimator> fallback);

}  // namespace tauboltz
