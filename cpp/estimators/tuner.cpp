// The schedule of the pilots, and the choice between the couplings.
#include "estimators/tuner.hpp"

#include <cmath>

namespace tauboltz {
namespace {

constexpr double sweeps_per_pilot_sweep = 6, sweeps_per_failed_sweep = 15;
// What a search for strata costs besides its sweeps, in nanoseconds of a nominal core.
constexpr double search_work = 2e7;
// A pilot is due once the run is this many times as long as at the last.
constexpr double pilot_spacing = 1.5;
constexpr double budgets_on_fallback = 20;  // After a hopeless pair.
constexpr double budgets_per_first_search = 30, budget_growth = 4;
// Coupled sweeps are chosen up to this multiple of the cost of rounds. Their long averages are
// worth more than they count as, but a rare pair straddles two modes for far longer than any pilot
// shows.
constexpr double most_cost_if_capped = 2, most_cost_if_waited_for = 0.5;
constexpr size_t most_rungs = 1024;

UnbiasedSettings checked(UnbiasedSettings settings) {
  if (!(settings.budget >= 1 && settings.least_fits >= 1)) {
    throw std::invalid_argument("the budget must be at least 1");
  }
  if (settings.lag && *settings.lag % 2 == 1 && settings.ladder.empty()) settings.ladder = {1};
  return settings;
}

}  // namespace

Tuner::Tuner(UnbiasedSettings settings)
    : settings_(checked(std::move(settings))), sweeps_(settings_) {
  if (settings_.lag && !settings_.ladder.empty()) sweeps_to_pilot_ = INFINITY;  // All is given.
}

Source Tuner::source() const {
  if (!is_feasible_) return Source::fallback;
  return rounds_ ? Source::rounds : Source::sweeps;
}

const RoundTuner& Tuner::rounds() const {
  if (!rounds_) throw std::invalid_argument("no rounds have been tuned");
  return *rounds_;
}

double Tuner::planned_sweeps(size_t batch_size) const {
  if (rounds_) {
    const auto [n_pairs, draws] = rounds_->count_pairs(settings_, batch_size);
    return rounds_->sweeps_for(static_cast<double>(n_pairs) * draws);
  }
  const Plan plan = sweeps_.plan();
  return sweeps_.moves.cost * static_cast<double>(plan.length + plan.lag) *
         static_cast<double>(sweeps_.count_pairs(plan, batch_size));
}

bool Tuner::is_due(const Model& model) const {
  if (source() == Source::rounds && !rounds().is_outdated(model)) return false;
  // A young model changes quickly, so the gaps between pilots grow from one update.
  const bool is_stale =
      is_feasible_ && std::isfinite(sweeps_to_pilot_) && updates_ > pilot_spacing * last_pilot_;
  return sweeps_to_pilot_ <= 0 || is_stale;
}

std::optional<Moves> Tuner::search_sweeps(const Pilot& pilot) const {
  double budget = settings_.budget / settings_.least_fits;
  std::optional<Moves> found;
  // The first pilot knows nothing, and moves that fail use up all that they are given.
  if (updates_ == 0) found = sweeps_.search(pilot, budget / budgets_per_first_search, is_feasible_);
  if (!found) found = sweeps_.search(pilot, budget, is_feasible_);
  while (!found && !settings_.may_give_up && !settings_.max_steps) {
    budget = std::max(budget_growth * budget, sweeps_.moves.least_budget());
    found = sweeps_.search(pilot, budget, is_feasible_);
  }
  return found;
}

// Neither coupling is tried for longer than it could still win.
Tuner::Found Tuner::search_both(const Pilot& pilot) const {
  const double budget = settings_.budget / settings_.least_fits;
  const auto search_sweeps_within = [&](double most) {
    return settings_.may_couple_sweeps
               ? sweeps_.search(pilot, std::min(most, budget), source() == Source::sweeps)
               : std::nullopt;
  };
  const double easy = RoundTuner::least_sweeps(pilot.model, compared_draws);
  Found found{search_sweeps_within(easy)};
  if (found.moves && found.moves->least_budget() <= easy) return found;
  found.rounds = RoundTuner::search(pilot, settings_.may_give_up ? budget : INFINITY, rounds_);
  const double most_cost = settings_.may_give_up ? most_cost_if_capped : most_cost_if_waited_for;
  const double bar = found.rounds ? most_cost * found.rounds->sweeps_for(compared_draws) : INFINITY;
  if (!found.moves && std::min(bar, budget) > easy) found.moves = search_sweeps_within(bar);
  if (found.moves && found.moves->least_budget() <= bar) found.rounds.reset();
  return found;
}

void Tuner::refresh(const Pilot& pilot) {
  if (!is_due(pilot.model)) return;
  const double before = pilot.sweeps;
  const bool may_anneal = settings_.may_couple_rounds && pilot.model.traits().is_native;
  Found found = may_anneal ? search_both(pilot) : Found{search_sweeps(pilot)};
  const bool succeeded = found.moves || found.rounds;
  if (found.moves) sweeps_.moves = *found.moves;
  if (!succeeded && !settings_.may_give_up) sweeps_.assume(settings_.budget);
  rounds_ = std::move(found.rounds);
  is_feasible_ = succeeded || !settings_.may_give_up;
  const double cost =
      pilot.sweeps - before + (rounds_ ? search_work / pilot.model.traits().sweep_work : 0);
  sweeps_to_pilot_ = (succeeded ? sweeps_per_pilot_sweep : sweeps_per_failed_sweep) * cost + 1;
  last_pilot_ = updates_;
}

void Tuner::observe(const Stats& stats, const Meetings& meetings) {
  sweeps_to_pilot_ -= stats.sweeps;
  updates_ += 1;
  SweepTuner::Pace pace = SweepTuner::Pace::timely;
  if (stats.source == Source::sweeps) pace = sweeps_.observe(stats);
  if (stats.source == Source::rounds && rounds_) {
    rounds_->observe(meetings);
    if (std::isinf(std::ranges::max(stats.meeting_times))) pace = SweepTuner::Pace::hopeless;
  }
  if (pace == SweepTuner::Pace::late) sweeps_to_pilot_ = sweeps_to_pilot_ / 2 - stats.sweeps;
  if (pace == SweepTuner::Pace::hopeless) {
    is_feasible_ = false;
    sweeps_to_pilot_ = budgets_on_fallback * settings_.budget;
  }
}

// A new number needs an entry of its own, since older files have just these.
void Tuner::save(Archive& archive) const {
  const Moves& moves = sweeps_.moves;
  archive.numbers["tuner"] = {moves.rungs,
                              moves.scans,
                              moves.cost,
                              moves.meeting_steps,
                              is_feasible_ ? 1.0 : 0.0,
                              sweeps_to_pilot_,
                              sweeps_.steps_apart,
                              updates_,
                              last_pilot_};
  if (rounds_) rounds_->save(archive);
}

void Tuner::load(const Archive& archive, const Model& model) {
  std::array<double, 9> values{};
  archive.read("tuner", values);
  const auto [rungs, scans, cost, meeting_steps, feasible, sweeps_to_pilot, steps_apart, updates,
              last_pilot] = values;
  Archive::count("tuner", rungs, most_rungs);
  for (const double count : {cost - 1, meeting_steps, steps_apart}) Archive::count("tuner", count);
  rounds_.reset();
  if (archive.numbers.contains("rounds")) rounds_.emplace(archive, model);
  sweeps_.moves = {rungs, scans, cost, meeting_steps};
  sweeps_.steps_apart = steps_apart;
  is_feasible_ = feasible != 0 || !settings_.may_give_up;
  sweeps_to_pilot_ = sweeps_to_pilot;
  updates_ = updates;
  last_pilot_ = last_pilot;
}

}  // namespace tauboltz
