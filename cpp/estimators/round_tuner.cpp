// Pilots of annealing, and the rules that size the rounds. docs/estimators.md states them.
#include "estimators/round_tuner.hpp"

#include <cmath>
#include <numeric>

namespace tauboltz {
namespace {

constexpr double weight_variance = 1;  // Of log weights, at which a draw is cheapest.
constexpr double least_steps = Schedule::n_stages;
constexpr double most_pilot_lengths = 4;  // A short pilot says little about far longer annealing.
constexpr double rounds_per_pair = 2.5;   // The first two make most of the estimate.
// The chains that are averaged at the model, and their steps as a share of those of annealing.
constexpr double averaged_per_draw = 1, averaged_share = 0.33;
constexpr double least_draws_per_pair = 16;
constexpr double most_draws_per_pair = 512;
// Uneven weights cost less precision than their effective number says, since the strata are filled
// evenly and the chains are averaged.
constexpr double most_chains_per_draw = 3;
// The last update's part in the running means.
constexpr double chains_news = 0.1, shares_news = 0.05;

// A search takes about the steps of so many of the least updates, within limits.
constexpr double updates_per_search = 16;
constexpr double least_effort = 1e4, most_effort = 1e6;
// A slight search finds only the easy modes, and they would make the model look easy.
constexpr double first_effort_per_site = 800;
constexpr double budgets_per_search = 4;
constexpr double worthwhile_growth = 3;  // Of the effort, for another search to follow at once.
constexpr size_t trial_chains = 128;

double fingerprint(const Model& model) {
  return std::accumulate(model.parameters.begin(), model.parameters.end(), 0.0,
                         [](double total, double value) { return total + std::abs(value); });
}

double sweeps_per_draw(double n_steps, double step_sweeps, double chains_per_draw) {
  return n_steps * step_sweeps *
         (rounds_per_pair / 2 * chains_per_draw + averaged_per_draw * averaged_share);
}

}  // namespace

double RoundTuner::least_sweeps(const Model& model, double draws) {
  return draws * sweeps_per_draw(least_steps, static_cast<double>(step_sweeps(model)), 1);
}

RoundTuner::RoundTuner(const Pilot& pilot, double effort, bool evenly, Stream stream)
    : strata_(pilot.model),
      step_sweeps_(static_cast<double>(step_sweeps(pilot.model))),
      fingerprint_(fingerprint(pilot.model)) {
  size_t steps = 0;
  const Annealer annealer{pilot.model, pilot.cluster, pilot.team, pilot.driver, steps};
  Effort sizes(pilot.model, effort);
  sizes.evenly = evenly;
  strata_.search(annealer, pilot.anchors, sizes, stream.child(0));
  strata_.tune(annealer, sizes, stream.child(1));
  n_steps_ = std::min(static_cast<double>(strata_.steps_for(weight_variance)),
                      most_pilot_lengths * static_cast<double>(sizes.pilot_steps));
  const Population trial =
      strata_.draw_rounds(annealer, 1, trial_chains, whole(n_steps_), stream.child(2));
  const std::vector<double> shares = normalised(trial.log_weights);
  chains_per_draw_ =
      std::min(trial_chains * std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0),
               most_chains_per_draw);
  pilot.sweeps += static_cast<double>(steps) * step_sweeps_;
}

std::optional<RoundTuner> RoundTuner::search(const Pilot& pilot, double budget,
                                             const std::optional<RoundTuner>& last) {
  if (least_sweeps(pilot.model, least_draws) > budget) return std::nullopt;
  const auto step = static_cast<double>(step_sweeps(pilot.model));
  const auto allowed = [&](double steps) {
    return std::clamp(std::min(steps, budgets_per_search * budget / step), least_effort,
                      most_effort);
  };
  const auto wanted = [&](const RoundTuner& tuner) {
    return allowed(updates_per_search * tuner.sweeps_for(least_draws) / step);
  };
  // The modes of a model that is learning change their masses, so the light ones are kept too.
  const bool evenly = last && last->is_outdated(pilot.model);
  const auto n_sites = static_cast<double>(pilot.model.traits().n_sites);
  double effort = last ? wanted(*last) : allowed(first_effort_per_site * n_sites);
  for (Stream stream = pilot.stream.child(Purpose::cluster);;) {
    RoundTuner found(pilot, effort, evenly, {stream.next()});
    if (wanted(found) < worthwhile_growth * effort) {
      return found.sweeps_for(least_draws) <= budget ? std::optional(found) : std::nullopt;
    }
    effort = wanted(found);
  }
}

bool RoundTuner::is_outdated(const Model& model) const {
  return fingerprint(model) != fingerprint_;
}

double RoundTuner::sweeps_for(double draws) const {
  return draws * sweeps_per_draw(n_steps_, step_sweeps_, chains_per_draw_);
}

std::pair<size_t, double> RoundTuner::count_pairs(const UnbiasedSettings& settings,
                                                  size_t batch_size) const {
  const double affordable = settings.budget / sweeps_for(1);
  const double draws = std::max(std::min(affordable, static_cast<double>(batch_size)), least_draws);
  const size_t n_pairs =
      std::max<size_t>(settings.n_chains.value_or(whole(draws / most_draws_per_pair)), 1);
  return {n_pairs, std::clamp(draws / static_cast<double>(n_pairs), least_draws_per_pair,
                              most_draws_per_pair)};
}

std::pair<size_t, RoundPlan> RoundTuner::plan(const UnbiasedSettings& settings,
                                              size_t batch_size) const {
  const auto [n_pairs, draws] = count_pairs(settings, batch_size);
  RoundPlan plan{whole(draws / 2 * chains_per_draw_), whole(n_steps_),
                 whole(averaged_per_draw * draws), whole(averaged_share * n_steps_)};
  if (settings.may_give_up) {
    const double round = static_cast<double>(plan.n_chains * plan.n_steps) * step_sweeps_;
    plan.max_rounds = 2 + whole(patience * settings.budget / round);
  }
  return {n_pairs, plan};
}

void RoundTuner::observe(const Meetings& meetings) {
  chains_per_draw_ = std::min(std::lerp(chains_per_draw_, meetings.chains_per_draw, chains_news),
                              most_chains_per_draw);
  strata_.follow(meetings.squares, shares_news);
}

void RoundTuner::save(Archive& archive) const {
  archive.numbers["rounds"] = {n_steps_, chains_per_draw_, fingerprint_};
  strata_.save(archive);
}

RoundTuner::RoundTuner(const Archive& archive, const Model& model)
    : strata_(model), step_sweeps_(static_cast<double>(step_sweeps(model))) {
  std::array<double, 3> values{};
  archive.read("rounds", values);
  n_steps_ = values[0];
  chains_per_draw_ = values[1];
  fingerprint_ = values[2];
  Archive::count("rounds", n_steps_ - 1, most_effort);
  Archive::count("rounds", chains_per_draw_, most_chains_per_draw);
  strata_.load(archive);
}

}  // namespace tauboltz
