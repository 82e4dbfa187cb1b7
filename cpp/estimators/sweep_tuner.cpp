// Pilot pairs, and the rules that turn meeting times into settings. docs/estimators.md states them.
#include "estimators/sweep_tuner.hpp"

#include <cmath>

#include "evaluate/scouts.hpp"

namespace tauboltz {
namespace {

// Three rungs meet as soon as four, but mix worse.
constexpr std::array<size_t, 4> ladder_sizes{1, 4, 6, 9};
constexpr size_t most_scanned_rungs = 4;
constexpr size_t first_pairs = 8, further_pairs = 24;
constexpr double lags_per_length = 5, shortest_lags_per_length = 2;
constexpr double least_pairs = 2;
// Two pairs of the shortest length, with as long again to meet, cost this many lags on each rung.
constexpr double least_lags = least_pairs * (shortest_lags_per_length + 1);
constexpr double hopeless_budgets = 8;  // What a pair has used if it is not worth trying again.

// A candidate clearly wins if it meets in this share of the best one's sweeps. It is not tried if
// that leaves it fewer steps than the least.
constexpr double clear_win = 0.7, least_trial_steps = 3;
// The further pairs may be this much slower than the first were allowed to be.
constexpr double slack_against_best = 1.3, slack_alone = 2;
// One lucky pilot lowers the meeting steps to no less than this share.
constexpr double steepest_fall = 0.6;
constexpr double lag_per_meeting_step = 0.75;
// A pair that stays apart for this many lags raises the meeting steps, to at most so many.
constexpr double late_lags = 3, most_lags_raised = 4;
constexpr double draws_per_pair = compared_draws / least_pairs;  // At the full length.
constexpr size_t most_expected_steps = 1000;

// Pairs that start together could meet at once inside one mode, and show nothing of the others. So
// one chain starts from an anchor row, and its partner in turn from a scout, which owes nothing to
// the data, from the base, from another anchor row, and from noise.
double slowest_meeting(const Pilot& pilot, const Plan& plan, size_t n_pairs, const Rows& scouts,
                       Stream stream) {
  const Model& model = pilot.model;
  const Units& units = model.visible();
  std::vector<float> times(n_pairs + 2);
  Job job{.plan = plan, .stream = stream, .ids = owned_ids(n_pairs, pilot.cluster)};
  const Buffer zeros(padded(units.width) + row_padding);
  const auto starter = [&](Purpose purpose, bool is_partner) {
    return [&, starts = stream.child(purpose), is_partner](size_t id, Rows& rows, size_t row) {
      Stream choices = starts.child(id);
      const size_t anchor = choices.next() % pilot.anchors.size();
      for (size_t rung = 0; rung < plan.ladder.size(); ++rung) {
        if (is_partner && id % 2 == 0 && id / 2 < scouts.size()) {
          rows.visible.copy(row + rung, scouts.visible, id / 2);
        } else if (is_partner && id % 6 == 5 && units.n_states != 0) {
          units.draw({zeros.data(), 0, 1, units.width}, &choices, rows.visible, row + rung);
        } else if (is_partner && id % 2 == 1 && id % 6 != 3) {
          model.draw_base(rows.visible, row + rung, choices);
        } else {
          rows.visible.copy(row + rung, pilot.anchors.visible, anchor);
        }
      }
    };
  };
  job.start = job.one_by_one(starter(Purpose::start, false));
  job.start_partner = job.one_by_one(starter(Purpose::lagging_chain, true));
  job.meeting_times = times;
  job.expected_steps = static_cast<double>(std::min<size_t>(plan.max_steps, most_expected_steps));
  split_count(pilot.driver.run(job, pilot.team), &times[n_pairs]);
  pilot.cluster.sum(times);
  pilot.sweeps += join_count(&times[n_pairs]);
  times.resize(n_pairs);
  return std::ranges::max(times);
}

}  // namespace

double Moves::least_budget() const { return least_lags * meeting_steps * cost; }

SweepTuner::SweepTuner(const UnbiasedSettings& settings) : settings_(settings) {
  if (settings.lag && *settings.lag == 0) throw std::invalid_argument("lag must be at least 1");
  if (!settings.ladder.empty())
    moves.rungs = moves.cost = static_cast<double>(settings.ladder.size());
}

Plan SweepTuner::plan_for(const Moves& tried) const {
  Plan plan{.ladder =
                settings_.ladder.empty() ? make_ladder(whole(tried.rungs)) : settings_.ladder};
  plan.scans = tried.scans != 0;
  return plan;
}

// The moves in use come first.
std::vector<Moves> SweepTuner::candidates(const Model& model) const {
  std::vector<Moves> found{moves};
  if (!settings_.ladder.empty()) return found;
  const auto add = [&](size_t rungs, bool scans) {
    Moves other{static_cast<double>(rungs), scans ? 1.0 : 0.0};
    other.cost = static_cast<double>(plan_for(other).sweeps_per_step(model));
    if (other.rungs != moves.rungs || other.scans != moves.scans) found.push_back(other);
  };
  for (const size_t rungs : ladder_sizes) {
    add(rungs, false);
    if (rungs <= most_scanned_rungs && model.traits().scan_sweeps != 0) add(rungs, true);
  }
  return found;
}

// Each candidate is run only for as long as it could still clearly win.
std::optional<Moves> SweepTuner::search(const Pilot& pilot, double budget, bool are_in_use) const {
  const Model& model = pilot.model;
  // A user's energy has no couplings to scout along.
  const size_t n_scouts = model.traits().is_native ? further_pairs / 2 : 0;
  const Rows scouts = n_scouts == 0 ? model.make_rows()
                                    : place_scouts(model, model.make_rows(), n_scouts,
                                                   pilot.stream.child(Purpose::scout), pilot.team)
                                          .rows;
  std::optional<Moves> best;
  std::uint64_t key = 0;
  for (Moves tried : candidates(model)) {
    const auto slowest = [&](size_t n_pairs, double sweeps) {
      Plan plan = plan_for(tried);
      plan.lag = 0;
      plan.max_steps = whole(sweeps / tried.cost);
      return slowest_meeting(pilot, plan, n_pairs, scouts, pilot.stream.child(++key));
    };
    const double bar = best ? clear_win * best->meeting_steps * best->cost : budget / least_lags;
    if (bar < least_trial_steps * tried.cost && (key != 0 || settings_.ladder.empty())) continue;
    const double first = slowest(first_pairs, bar);
    if (std::isinf(first)) continue;
    tried.meeting_steps = std::max(
        {first, slowest(further_pairs, (best ? slack_against_best : slack_alone) * bar), 1.0});
    if (!std::isinf(tried.meeting_steps)) best = tried;
  }
  if (best && are_in_use && best->cost == moves.cost) {
    best->meeting_steps = std::max(best->meeting_steps, steepest_fall * moves.meeting_steps);
  }
  return best;
}

void SweepTuner::assume(double budget) { moves.meeting_steps = budget / least_lags / moves.cost; }

bool SweepTuner::is_late(const Stats& stats) const {
  return std::ranges::max(stats.meeting_times) > (1 + late_lags) * static_cast<double>(plan().lag);
}

SweepTuner::Pace SweepTuner::observe(const Stats& stats) {
  const Plan used = plan();
  const auto lag = static_cast<double>(used.lag);
  const double apart = std::ranges::max(stats.meeting_times) - lag;
  const auto pairs = static_cast<double>(stats.meeting_times.size());
  steps_apart =
      std::max(stats.sweeps / (pairs * moves.cost) - static_cast<double>(used.length), 0.0);
  if (std::isinf(apart) && settings_.max_steps) return Pace::timely;  // The user asked for the cut.
  if (settings_.may_give_up && apart * moves.cost > hopeless_budgets * settings_.budget) {
    return Pace::hopeless;
  }
  if (settings_.lag || !is_late(stats)) return Pace::timely;
  moves.meeting_steps = std::min(apart, most_lags_raised * lag);
  return Pace::late;
}

Plan SweepTuner::plan() const {
  Plan plan = plan_for(moves);
  plan.lag = settings_.lag.value_or(2 * whole(lag_per_meeting_step * moves.meeting_steps / 2));
  const auto lag = static_cast<double>(plan.lag);
  const double lags = std::clamp(settings_.budget / (least_pairs * moves.cost * lag) - 1,
                                 shortest_lags_per_length, lags_per_length);
  plan.burn_in = settings_.burn_in.value_or(
      settings_.length ? std::min(plan.lag, *settings_.length / 2) : plan.lag);
  plan.length = settings_.length.value_or(plan.burn_in + whole((lags - 1) * lag));
  if (const auto most = settings_.max_steps) {
    if (!settings_.lag) plan.lag = std::min(plan.lag, std::max<size_t>(*most / 4 * 2, 2));
    if (!settings_.burn_in) plan.burn_in = std::min(plan.burn_in, *most / 2);
    plan.length = std::max(std::min(plan.length, *most), plan.burn_in);
  }
  const size_t given_up = plan.lag + whole(patience * settings_.budget / (2 * moves.cost));
  plan.max_steps = settings_.max_steps.value_or(settings_.may_give_up ? given_up : never);
  return plan;
}

size_t SweepTuner::count_pairs(const Plan& plan, size_t batch_size) const {
  if (settings_.n_chains) return *settings_.n_chains != 0 ? *settings_.n_chains : batch_size;
  const double cost = moves.cost * static_cast<double>(plan.length + plan.lag);
  const double pairs =
      std::min(static_cast<double>(batch_size) / draws_per_pair, settings_.budget / cost);
  return 2 * static_cast<size_t>(std::max(pairs, least_pairs) / 2);
}

}  // namespace tauboltz
