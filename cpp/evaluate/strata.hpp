// Stratified annealing: chains anneal from many bases, so that none has to cross between modes.
#pragma once

#include "base/archive.hpp"
#include "evaluate/annealing.hpp"
#include "evaluate/credit.hpp"
#include "evaluate/schedule.hpp"
#include "evaluate/spread.hpp"

namespace tauboltz {

// The sizes of the search and of the pilots.
struct Effort {
  // Those that take about this many steps of single chains, within fixed limits.
  Effort(const Model& model, double steps);

  size_t n_scouts, scout_steps, n_clusters, pilot_chains, pilot_steps;
  // Whether all modes are to get chains, however light, and not mainly the heavy ones.
  bool evenly = false;
};

// Every rank holds the same strata and makes every call. Only pilots change the strata, so a draw
// is unbiased however they were chosen, and also for other parameters than they were chosen for.
class Strata {
 public:
  // One stratum, with the model's own base.
  explicit Strata(const Model& model);

  // Finds bases from the anchor rows, if there are any, from the model's own chains, and from
  // neither. Then pilots move them to where the mass is.
  void search(const Annealer& annealer, Rows anchors, const Effort& effort, Stream stream);
  // Fits the credits, the schedule and each stratum's share of the chains to a pilot.
  void tune(const Annealer& annealer, const Effort& effort, Stream stream);

  // About `n_chains` chains at the model, whose weights add up to an unbiased estimate of Z.
  Population draw(const Annealer& annealer, size_t n_chains, size_t n_steps, Stream stream) const;
  // Independent rounds of just `n_chains` chains, one after another, each with such weights. A
  // stratum may have no chain in a round.
  Population draw_rounds(const Annealer& annealer, size_t n_rounds, size_t n_chains, size_t n_steps,
                         Stream stream) const;
  // Anneals draws of the model back to the bases of the strata that they were drawn in. Times a
  // stratum's share of the mass, each weight estimates 1 / Z.
  void reverse(const Annealer& annealer, Population& chains, size_t n_steps, Stream stream) const;

  // Moves the strata's shares of the chains that part of the way to what suits some rounds, given
  // the sums of the squares of their chains' normalised weights.
  void follow(std::span<const double> squares, double part);

  // All that draws depend on.
  void save(Archive& archive) const;
  void load(const Archive& archive);

  size_t size() const { return bases_.rows(); }
  // The steps at which log weights would have this variance, and at least the last pilot's.
  size_t steps_for(double variance) const;

 private:
  using Gains = std::vector<Schedule::ByStage>;  // Of each chain's log weight.

  std::vector<size_t> allot(size_t n_chains) const;
  Gains anneal(const Annealer& annealer, Population& chains, std::span<const float> betas,
               Stream stream) const;
  Population forward(const Annealer& annealer, size_t n_chains, size_t n_steps, Stream stream,
                     Gains& gains) const;
  void give_credit(Population& chains, const Matrix& densities) const;
  Population pilot(const Annealer& annealer, const Effort& effort, Stream stream);
  void learn_ends(const Annealer& annealer, Population chains, Stream stream);
  void learn_schedule(const Spread& spread, const Gains& gains);
  void learn_shares(const Population& chains);
  void settle_shares();

  Matrix bases_;
  Matrix ends_;  // Fields of independent sites, fitted to where each stratum's chains end.
  std::vector<double> shares_{1};  // Of the chains.
  Credit credit_;
  Schedule schedule_;
  size_t pilot_steps_ = 0;
  double pilot_variance_ = INFINITY;  // Of the log weights within a stratum.
};

}  // namespace tauboltz
