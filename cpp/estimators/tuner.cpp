// Pilot runs, and the rules that turn meeting times into settings. docs/estimators.md states them.
#include "estimators/tuner.hpp"

#include <cmath>

namespace tauboltz {
namespace {

// Three rungs meet as soon as four, but mix worse.
constexpr std::array<size_t, 4> ladder_sizes{1, 4, 6, 9};
constexpr size_t most_scanned_rungs = 4;
constexpr size_t first_pairs = 8, further_pairs = 24;
constexpr double sweeps_per_pilot_sweep = 6, sweeps_per_failed_sweep = 15;
constexpr double lags_per_length = 5, shortest_lags_per_length = 2;
constexpr double least_pairs = 2;
// Two pairs of the shortest length, with as long again to meet, cost this many lags on each rung.
constexpr double least_lags = least_pairs * (shortest_lags_per_length + 1);
// A pair that has used this many budgets is given up, if there is an estimator to fall back on.
constexpr double patience = 60;
// A pair that has used this many sends the run to the fallback, for so many more.
constexpr double hopeless_budgets = 8, budgets_on_fallback = 20;

// A candidate clearly wins if it meets in this share of the best one's sweeps. It is not tried if
// that leaves it fewer steps than the least.
constexpr double clear_win = 0.7, least_trial_steps = 3;
// The further pairs may be this much slower than the first were allowed to be.
constexpr double slack_against_best = 1.3, slack_alone = 2;
constexpr double budgets_per_first_search = 30, budget_growth = 4;
// A pilot is due once the run is this many times as long as at the last.
constexpr double pilot_spacing = 1.5;
// One lucky pilot lowers the meeting steps to no less than this share.
constexpr double steepest_fall = 0.6;
constexpr double lag_per_meeting_step = 0.75;
// A pair that stays apart for this many lags raises the meeting steps, to at most so many.
constexpr double late_lags = 3, most_lags_raised = 4;
constexpr double draws_per_pair = 8;  // What a pair of the full length is worth.
constexpr size_t most_expected_steps = 1000, most_rungs = 1024;

size_t steps(double count) { return static_cast<size_t>(std::clamp(std::ceil(count), 1.0, 1e11)); }

}  // namespace

std::vector<float> Pilot::meet(const Plan& plan, size_t n_pairs, std::uint64_t key) const {
  std::vector<float> times(n_pairs + 2);

  Job job{.plan = plan, .stream = stream.child(key), .ids = owned_ids(n_pairs, cluster)};
  const Buffer zeros(padded(model.visible().width) + row_padding);
  const auto starter = [&](Purpose purpose, bool mixed) {
    return [&, starts = job.stream.child(purpose), mixed](size_t id, Rows& rows, size_t row) {
      Stream choices = starts.child(id);
      const size_t anchor = choices.next() % anchors.size();
      for (size_t rung = 0; rung < plan.ladder.size(); ++rung) {
        if (mixed && id % 4 == 3 && model.visible().n_states != 0) {
          model.visible().draw({zeros.data(), 0, 1, model.visible().width}, &choices, rows.visible,
                               row + rung);
        } else if (mixed && id % 2 == 1) {
          model.draw_base(rows.visible, row + rung, choices);
        } else {
          rows.visible.copy(row + rung, anchors.visible, anchor);
        }
      }
    };
  };
  job.start = job.one_by_one(starter(Purpose::start, false));
  job.start_partner = job.one_by_one(starter(Purpose::lagging_chain, true));
  job.meeting_times = times;
  job.expected_steps = static_cast<double>(std::min<size_t>(plan.max_steps, most_expected_steps));
  split_count(driver.run(job, team), &times[n_pairs]);
  cluster.sum(times);
  sweeps += join_count(&times[n_pairs]);
  times.resize(n_pairs);
  return times;
}

Tuner::Tuner(UnbiasedSettings settings, bool may_give_up)
    : settings_(std::move(settings)), may_give_up_(may_give_up) {
  if (!(settings_.budget >= 1)) throw std::invalid_argument("the budget must be at least 1");
  if (settings_.lag && *settings_.lag == 0) throw std::invalid_argument("lag must be at least 1");
  if (settings_.lag && *settings_.lag % 2 == 1 && settings_.ladder.empty()) settings_.ladder = {1};
  if (settings_.ladder.empty()) return;
  state_.moves.rungs = state_.moves.cost = static_cast<double>(settings_.ladder.size());
  if (settings_.lag) state_.sweeps_to_pilot = INFINITY;  // Nothing to find out.
}

Plan Tuner::plan_for(const Moves& moves) const {
  Plan plan{.ladder =
                settings_.ladder.empty() ? make_ladder(steps(moves.rungs)) : settings_.ladder};
  plan.scans = moves.scans != 0;
  return plan;
}

// The moves in use come first.
std::vector<Tuner::Moves> Tuner::candidates(const Model& model) const {
  std::vector<Moves> found{state_.moves};
  if (!settings_.ladder.empty()) return found;
  const auto add = [&](size_t rungs, bool scans) {
    Moves moves{static_cast<double>(rungs), scans ? 1.0 : 0.0};
    moves.cost = static_cast<double>(plan_for(moves).sweeps_per_step(model));
    if (moves.rungs != found[0].rungs || moves.scans != found[0].scans) found.push_back(moves);
  };
  for (const size_t rungs : ladder_sizes) {
    add(rungs, false);
    if (rungs <= most_scanned_rungs && model.traits().scan_sweeps != 0) add(rungs, true);
  }
  return found;
}

// Each candidate is run only for as long as it could still clearly win.
std::optional<Tuner::Moves> Tuner::search(const Pilot& pilot, double budget) const {
  std::optional<Moves> best;
  std::uint64_t key = 0;
  for (Moves moves : candidates(pilot.model)) {
    const auto slowest = [&](size_t n_pairs, double sweeps) -> double {
      Plan plan = plan_for(moves);
      plan.lag = 0;
      plan.max_steps = steps(sweeps / moves.cost);
      return std::ranges::max(pilot.meet(plan, n_pairs, ++key));
    };
    const double bar = best ? clear_win * best->meeting_steps * best->cost : budget / least_lags;
    if (bar < least_trial_steps * moves.cost && (key != 0 || settings_.ladder.empty())) continue;
    const double first = slowest(first_pairs, bar);
    if (std::isinf(first)) continue;
    moves.meeting_steps = std::max(
        {first, slowest(further_pairs, (best ? slack_against_best : slack_alone) * bar), 1.0});
    if (!std::isinf(moves.meeting_steps)) best = moves;
  }
  return best;
}

void Tuner::refresh(const Pilot& pilot) {
  // A young model changes quickly, so the gaps between pilots grow from one update.
  const bool is_stale = is_feasible() && std::isfinite(state_.sweeps_to_pilot) &&
                        state_.updates > pilot_spacing * state_.last_pilot;
  if (state_.sweeps_to_pilot > 0 && !is_stale) return;
  const double before = pilot.sweeps;
  Moves& moves = state_.moves;
  double budget = settings_.budget;
  // The first pilot knows nothing, and moves that fail use up all that they are given.
  std::optional<Moves> found =
      state_.updates == 0 ? search(pilot, budget / budgets_per_first_search) : std::nullopt;
  if (!found) found = search(pilot, budget);
  while (!found && !may_give_up_ && !settings_.max_steps) {
    budget = std::max(budget_growth * budget, least_lags * moves.meeting_steps * moves.cost);
    found = search(pilot, budget);
  }
  if (found) {
    const bool continues = is_feasible() && found->cost == moves.cost;
    found->meeting_steps =
        std::max(found->meeting_steps, continues ? steepest_fall * moves.meeting_steps : 1);
    moves = *found;
  } else if (!may_give_up_) {
    moves.meeting_steps = budget / least_lags / moves.cost;
  }
  state_.feasible = found || !may_give_up_ ? 1 : 0;
  const double ratio = found ? sweeps_per_pilot_sweep : sweeps_per_failed_sweep;
  state_.sweeps_to_pilot = ratio * (pilot.sweeps - before) + 1;
  state_.last_pilot = state_.updates;
}

void Tuner::observe(const Stats& stats) {
  state_.sweeps_to_pilot -= stats.sweeps;
  state_.updates += 1;
  if (stats.meeting_times.empty()) return;
  const Plan used = plan();
  const auto lag = static_cast<double>(used.lag);
  const double apart = std::ranges::max(stats.meeting_times) - lag, cost = state_.moves.cost;
  const auto pairs = static_cast<double>(stats.meeting_times.size());
  state_.steps_apart =
      std::max(stats.sweeps / (pairs * cost) - static_cast<double>(used.length), 0.0);
  if (std::isinf(apart) && settings_.max_steps) return;  // The user asked for the cut.
  if (may_give_up_ && apart * cost > hopeless_budgets * settings_.budget) {
    state_.feasible = 0;
    state_.sweeps_to_pilot = budgets_on_fallback * settings_.budget;
  } else if (!settings_.lag && apart > late_lags * lag) {
    state_.moves.meeting_steps = std::min(apart, most_lags_raised * lag);
    state_.sweeps_to_pilot = state_.sweeps_to_pilot / 2 - stats.sweeps;
  }
}

Plan Tuner::plan() const {
  const Moves& moves = state_.moves;
  Plan plan = plan_for(moves);
  plan.lag = settings_.lag.value_or(2 * steps(lag_per_meeting_step * moves.meeting_steps / 2));
  const auto lag = static_cast<double>(plan.lag);
  const double lags = std::clamp(settings_.budget / (least_pairs * moves.cost * lag) - 1,
                                 shortest_lags_per_length, lags_per_length);
  plan.burn_in = settings_.burn_in.value_or(
      settings_.length ? std::min(plan.lag, *settings_.length / 2) : plan.lag);
  plan.length = settings_.length.value_or(plan.burn_in + steps((lags - 1) * lag));
  if (const auto most = settings_.max_steps) {
    if (!settings_.lag) plan.lag = std::min(plan.lag, std::max<size_t>(*most / 4 * 2, 2));
    if (!settings_.burn_in) plan.burn_in = std::min(plan.burn_in, *most / 2);
    plan.length = std::max(std::min(plan.length, *most), plan.burn_in);
  }
  plan.max_steps = settings_.max_steps.value_or(
      may_give_up_ ? plan.lag + steps(patience * settings_.budget / (2 * moves.cost)) : never);
  return plan;
}

size_t Tuner::count_pairs(const Plan& plan, size_t batch_size) const {
  if (settings_.n_chains) return *settings_.n_chains != 0 ? *settings_.n_chains : batch_size;
  const double cost = state_.moves.cost * static_cast<double>(plan.length + plan.lag);
  const double pairs =
      std::min(static_cast<double>(batch_size) / draws_per_pair, settings_.budget / cost);
  return 2 * static_cast<size_t>(std::max(pairs, least_pairs) / 2);
}

std::array<double*, Tuner::State::n_saved> Tuner::State::saved_numbers() {
  return {&moves.rungs,     &moves.scans, &moves.cost, &moves.meeting_steps, &feasible,
          &sweeps_to_pilot, &steps_apart, &updates,    &last_pilot};
}

void Tuner::save(Archive& archive) const {
  State state = state_;
  for (const double* number : state.saved_numbers()) archive.numbers["tuner"].push_back(*number);
}

void Tuner::load(const Archive& archive) {
  std::array<double, State::n_saved> values{};
  archive.read("tuner", values);
  State state;
  for (size_t i = 0; i < values.size(); ++i) *state.saved_numbers()[i] = values[i];
  Archive::count("tuner", state.moves.rungs, most_rungs);
  for (const double count : {state.moves.cost - 1, state.moves.meeting_steps, state.steps_apart}) {
    Archive::count("tuner", count);
  }
  state_ = state;
  if (!may_give_up_) state_.feasible = 1;
}

}  // namespace tauboltz
