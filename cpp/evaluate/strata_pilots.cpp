// Chooses the strata, and tunes them. docs/evaluating.md describes the method.
#include <cmath>
#include <numeric>

#include "evaluate/scouts.hpp"
#include "evaluate/strata.hpp"

namespace tauboltz {
namespace {

// The sizes at full effort. Less effort shortens the chains more than it thins them out, since a
// mode that has a base of its own needs few steps.
constexpr double most_scouts = 1024, most_scout_steps = 240, most_clusters = 96;
constexpr double most_pilot_chains = 1024, most_pilot_steps = 160;
constexpr double full_effort = 1e6, length_power = 0.75, least_factor = 0.1;
// Fitting the credits costs each chain the square of the number of clusters, times this.
constexpr double credit_nanoseconds = 100;
constexpr double steps_per_scanned_step = 4;  // A step with a scan mixes as well as so many others.
constexpr size_t least_steps = Schedule::n_stages;

// The model's own base and the uniform one come first. Only they lead to modes that have no base,
// and a short pilot underrates them, so each is kept and gets this much more of the chains.
constexpr size_t n_broad = 2;
constexpr double broad_share = 0.1;
constexpr float base_ends = 4;  // How many of a pilot's ends the base counts as, in their law.
constexpr size_t noiseless_rows = 10'000;
constexpr size_t n_refits = 2;
constexpr size_t steps_per_lingering_step = 8;
constexpr size_t scouts_per_heavy_scout = 8;
constexpr double pilot_variance = 0.2;  // Pilots are shortened until log weights vary this much.
// A stratum with less of the mass is dropped. Its states then go to the others' credit.
constexpr double negligible_mass = 1e-4;
constexpr double even_share = 0.1;  // Of the chains, spread evenly in case a pilot misled.
// Variances of log weights that are too low, or too high, to tell strata apart by.
constexpr double steady_variance = 0.1, wild_variance = 3;

// Weights that fall with the rank of a mode's mass, and are zero for most.
std::vector<double> favour_heaviest(const std::vector<double>& log_masses) {
  std::vector<size_t> order(log_masses.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t id) { return std::isnan(log_masses[id]); });
  std::ranges::stable_sort(order, std::greater{}, [&](size_t id) { return log_masses[id]; });
  std::vector<double> weights(log_masses.size());
  for (size_t rank = 0; rank * scouts_per_heavy_scout < order.size(); ++rank) {
    weights[order[rank]] = 1 / static_cast<double>(rank + 1);
  }
  return weights;
}

void scale_to_one(std::vector<double>& shares) {
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
}

}  // namespace

Effort::Effort(const Model& model, double steps) {
  const double shortening = model.traits().has_cheap_scan() ? steps_per_scanned_step : 1;
  const double share = steps * shortening / full_effort;
  const double shortest = least_steps * shortening / most_pilot_steps;
  const double length = std::clamp(std::pow(share, length_power), shortest, 1.0);
  const double count = std::clamp(share / length, least_factor, 1.0);
  const auto whole = [](double size) { return static_cast<size_t>(std::ceil(size)); };
  n_scouts = whole(count * most_scouts);
  scout_steps = whole(length * most_scout_steps / shortening);
  pilot_chains = whole(count * most_pilot_chains);
  pilot_steps = whole(length * most_pilot_steps / shortening);
  const double chain_nanoseconds = length * most_pilot_steps * model.traits().sweep_work;
  n_clusters = whole(std::clamp(std::sqrt(chain_nanoseconds / credit_nanoseconds),
                                least_factor * most_clusters, count * most_clusters));
}

void Strata::search(const Annealer& annealer, Rows anchors, const Effort& effort, Stream stream) {
  const Model& model = annealer.model;
  Stream seeds = stream.child(Purpose::cluster);
  const auto add = [&](const Profiles& profiles, std::span<const double> weights, size_t most) {
    Clusters(model, profiles, weights, most, {seeds.next()}, annealer.team)
        .append_bases(model, bases_);
  };

  const Stream scouting = stream.child(Purpose::scout);
  Population scouts =
      place_scouts(model, anchors, effort.n_scouts, scouting.child(0), annealer.team);
  annealer.advance(scouts, effort.scout_steps, scouting.child(1));
  const size_t lingering = divide_up(effort.scout_steps, steps_per_lingering_step);
  const Profiles modes = linger(annealer, scouts, lingering, scouting.child(2));

  bases_ = own_base(model);
  bases_.append();  // The uniform base.
  if (anchors.size() != 0) {
    model.compute_fields(anchors, 0, anchors.size(), annealer.team);
    Profiles rows = profile(model, anchors);
    rows.smooth(model, annealer.team);
    add(rows, std::vector<double>(anchors.size(), 1), effort.n_clusters / 2);
  }
  add(modes, std::vector<double>(effort.n_scouts, 1), effort.n_clusters * 3 / 2);
  add(modes, favour_heaviest(weigh_modes(annealer, modes, lingering, scouting.child(3))),
      effort.n_clusters / 2);
  shares_.assign(size(), 1);
  settle_shares();

  for (size_t round = 0; round < n_refits && !effort.evenly; ++round) {
    Population chains = pilot(annealer, effort, stream.child(2 * round));
    const Profiles ends = linger(annealer, chains, lingering, stream.child(2 * round + 1));
    // The root of the weights, or one lucky chain would stand for a whole cluster.
    add(ends, normalised(chains.log_weights, 0.5), effort.n_clusters * 2 / 3);
    add(ends, normalised(chains.log_weights, 0.5), 1);
    shares_.resize(size(), 1 / static_cast<double>(size() - shares_.size()));
    settle_shares();
  }
}

void Strata::tune(const Annealer& annealer, const Effort& effort, Stream stream) {
  pilot(annealer, effort, stream);
}

size_t Strata::steps_for(double variance) const {
  constexpr double most = 1e9;
  const double steps = static_cast<double>(pilot_steps_) * pilot_variance_ / variance;
  return std::max(static_cast<size_t>(steps < most ? steps : most), pilot_steps_);
}

// Returns its chains, with credited weights but with the strata's numbers from before.
Population Strata::pilot(const Annealer& annealer, const Effort& effort, Stream stream) {
  const double enough = static_cast<double>(pilot_steps_) * pilot_variance_ / pilot_variance;
  pilot_steps_ = enough < static_cast<double>(effort.pilot_steps)
                     ? std::max(static_cast<size_t>(enough), least_steps)
                     : effort.pilot_steps;
  Gains gains;
  Population chains = forward(annealer, effort.pilot_chains, pilot_steps_, stream, gains);
  learn_ends(annealer, chains, stream.child(Purpose::scout));
  const Matrix densities = log_densities(annealer.model, chains.rows.visible, ends_, annealer.team);
  credit_ = Credit(densities, chains);
  const std::vector<double> uncredited = chains.log_weights;
  give_credit(chains, densities);
  // Where several strata lead to one mode, those with the steadiest weights should have it.
  const std::vector<double> variances = Spread(chains, effort.evenly).variances(uncredited);
  for (size_t stratum = 0; stratum < size(); ++stratum) {
    credit_.scale(stratum, 1 / (std::min(variances[stratum], wild_variance) + steady_variance));
  }
  chains.log_weights = uncredited;
  give_credit(chains, densities);

  const Spread spread(chains, effort.evenly);
  pilot_variance_ = spread.mean_variance(uncredited);
  learn_schedule(spread, gains);
  if (!effort.evenly) learn_shares(chains);
  return chains;
}

// A base between several modes may lead to only one of them, so its own density says too little.
void Strata::learn_ends(const Annealer& annealer, Population chains, Stream stream) {
  ends_ = bases_;
  if (size() == 1) return;
  const Units& units = annealer.model.visible();
  const Profiles seen = linger(annealer, chains, 1, stream);
  const std::vector<double> sizes = by_stratum(chains, std::vector<double>(chains.size(), 1));
  std::vector<float> weights(size());
  for (size_t i = 0; i < size(); ++i) weights[i] = static_cast<float>(1 / (sizes[i] + base_ends));
  std::vector<float> priors = weights;
  for (float& prior : priors) prior *= base_ends;
  Matrix means = bases_;
  units.mean({means[0], means.stride(), size(), units.width}, priors.data());
  for (size_t id = 0; id < chains.size(); ++id) {
    const size_t own = chains.strata[id];
    for (size_t i = 0; i < units.width; ++i)
      means[own][i] += weights[own] * seen.means.values(id)[i];
  }
  for (size_t i = 0; i < size(); ++i) units.fields_for_means(means[i], noiseless_rows, ends_[i]);
}

void Strata::learn_schedule(const Spread& spread, const Gains& gains) {
  if (pilot_steps_ < Schedule::n_stages) return;
  Schedule::ByStage variances{};
  std::vector<double> values(gains.size());
  for (size_t stage = 0; stage < variances.size(); ++stage) {
    for (size_t id = 0; id < values.size(); ++id) values[id] = gains[id][stage];
    variances[stage] = spread.mean_variance(values);
  }
  schedule_.respace(variances);
}

// Chains go to a stratum by the root mean square of its weights, which makes the most of them both
// for Z and as draws.
void Strata::learn_shares(const Population& chains) {
  std::vector<double> weights = normalised(chains.log_weights);
  const std::vector<double> masses = by_stratum(chains, weights);
  for (double& weight : weights) weight *= weight;
  const std::vector<double> squares = by_stratum(chains, weights);
  const std::vector<double> sizes = by_stratum(chains, std::vector<double>(weights.size(), 1));
  std::vector<size_t> kept;
  shares_.clear();
  for (size_t stratum = 0; stratum < size(); ++stratum) {
    if (stratum >= n_broad && masses[stratum] < negligible_mass) continue;
    bases_.copy(kept.size(), bases_, stratum);
    ends_.copy(kept.size(), ends_, stratum);
    kept.push_back(stratum);
    shares_.push_back(std::sqrt(squares[stratum] * sizes[stratum]));
  }
  bases_.resize(kept.size());
  ends_.resize(kept.size());
  credit_.keep(kept);
  settle_shares();
}

void Strata::follow(std::span<const double> squares, double part) {
  const std::vector<double> before = shares_;
  for (size_t i = 0; i < size(); ++i) shares_[i] = std::sqrt(squares[i] * before[i]);
  settle_shares();
  for (size_t i = 0; i < size(); ++i) {
    shares_[i] = std::sqrt(std::lerp(before[i] * before[i], shares_[i] * shares_[i], part));
  }
  scale_to_one(shares_);
}

void Strata::settle_shares() {
  scale_to_one(shares_);
  for (size_t stratum = 0; stratum < size(); ++stratum) {
    shares_[stratum] += even_share / static_cast<double>(size());
    if (stratum < n_broad) shares_[stratum] += broad_share;
  }
  scale_to_one(shares_);
}

}  // namespace tauboltz
