// Chooses the settings of the unbiased estimator from pilot runs and from earlier updates.
#pragma once

#include <optional>

#include "estimators/estimator.hpp"

namespace tauboltz {

// What the user fixed. The rest is tuned.
struct UnbiasedSettings {
  std::optional<size_t> n_chains, lag, burn_in, length, max_steps;
  std::vector<float> ladder;
  double budget = 0;  // Sweeps an update.
  bool starts_from_data = false;
};

// Where pilot pairs run.
struct Pilot {
  const Model& model;
  const Rows& anchors;
  Stream stream;
  Team& team;
  const Cluster& cluster;
  Driver& driver;
  double& sweeps;

  // Meeting times of pairs whose chains start apart, from two anchor rows, the base or noise.
  // Pairs that start together could meet at once inside one mode, and show nothing of the others.
  std::vector<float> meet(const Plan& plan, size_t n_pairs, std::uint64_t key) const;
};

class Tuner {
 public:
  // If it may not give up, pilots go on until pairs meet, whatever that costs.
  Tuner(UnbiasedSettings settings, bool may_give_up);

  const UnbiasedSettings& settings() const { return settings_; }
  // Runs a pilot if one is due. An interrupted pilot changes nothing.
  void refresh(const Pilot& pilot);
  // Takes in a finished update, whichever estimator made it.
  void observe(const Stats& stats);

  // Whether pairs are expected to meet within the budget.
  bool is_feasible() const { return state_.feasible != 0; }
  Plan plan() const;
  double expected_steps() const { return state_.steps_apart; }
  size_t count_pairs(const Plan& plan, size_t batch_size) const;

  void save(Archive& archive) const;
  void load(const Archive& archive);

 private:
  // A way to move chains, and how well it does.
  struct Moves {
    double rungs = 4;  // Tried first, since one rung can take for ever to fail.
    double scans = 0;
    double cost = 4;           // Sweeps a step.
    double meeting_steps = 1;  // Within which nearly all pairs meet.
  };
  struct State {
    Moves moves;
    double feasible = 1;
    double sweeps_to_pilot = 0;  // Still to be made before the next.
    double steps_apart = 10;     // The mean over the last update's pairs.
    double updates = 0, last_pilot = 0;

    // The checkpoint's "tuner" entry. A new member needs an entry of its own.
    static constexpr size_t n_saved = 9;
    std::array<double*, n_saved> saved_numbers();
  };

  Plan plan_for(const Moves& moves) const;
  std::vector<Moves> candidates(const Model& model) const;
  std::optional<Moves> search(const Pilot& pilot, double budget) const;

  UnbiasedSettings settings_;
  bool may_give_up_;
  State state_;
};

// Takes over the fallback, which may be null.
std::unique_ptr<Estimator> make_unbiased(UnbiasedSettings settings,
                                         std::unique_ptr<Estimator> fallback);

}  // namespace tauboltz
