// Short adaptive runs that choose a step size, and that search for a model's mass.
#include "mcmc/adaptation.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "mcmc/metropolis.hpp"

namespace tauboltz {
namespace {

constexpr size_t n_chains = 128;

// Replaces each row of infinite energy by another. Returns false if there is no other.
bool replace_forbidden(const EnergyModel& model, Rows& rows) {
  std::vector<size_t> allowed;
  for (size_t row = 0; row < rows.size(); ++row) {
    if (model.allows(rows, row)) allowed.push_back(row);
  }
  for (size_t row = 0; row < rows.size() && !allowed.empty(); ++row) {
    if (!model.allows(rows, row)) rows.copy(row, rows, allowed[row % allowed.size()]);
  }
  return !allowed.empty();
}

// Fits the base to the rows. Returns whether it moved by no more than their noise could explain.
bool refit(EnergyModel& model, Rows& rows, Team& team) {
  const size_t sites = model.visible().sites;
  const GaussianPath& path = model.gaussian();
  const Buffer earlier = model.base;
  model.fit_to(rows, team);
  const float *before = earlier.data(), *after = model.base.data();
  for (size_t site = 0; site < sites; ++site) {
    const float deviation = path.deviations(before)[site];
    const float shift = (path.means(after)[site] - path.means(before)[site]) / deviation;
    const float growth = std::log(path.deviations(after)[site] / deviation);
    if (!(std::abs(shift) < 0.6F && std::abs(growth) < 0.4F)) return false;
  }
  return true;
}

}  // namespace

// Stochastic approximation, whose gain falls only when the error changes sign (Kesten 1958). The
// targets are a little above the best for one chain, since a pair meets only if both accept.
Rows tune_step_size(EnergyModel& model, const Rows& anchors, Stream stream, Team& team) {
  constexpr size_t most_sweeps = 60, enough_turns = 6;
  const double target = model.has_gradient() ? 0.65 : 0.35;
  std::vector<size_t> ids(n_chains);
  std::iota(ids.begin(), ids.end(), 0);
  Chains chains(model);
  chains.reset(ids, std::array{1.0F}, stream, false);
  for (const size_t id : ids) {
    chains.rows.visible.copy(id, anchors.visible, id * anchors.size() / n_chains);
  }
  model.compute_fields(chains.rows, 0, n_chains, team);

  Metropolis kernel(model);
  double last_error = 0;
  for (size_t sweep = 0, turns = 0; sweep < most_sweeps && turns < enough_turns; ++sweep) {
    team.poll();
    kernel.sweep(chains, team);
    const double error = kernel.acceptance() - target;
    turns += error * last_error < 0 ? 1 : 0;
    last_error = error;
    const double size = model.step_size * std::exp(2 * error / static_cast<double>(turns + 1));
    model.step_size = static_cast<float>(std::clamp(size, 1e-7, 1e4));
  }
  return chains.rows;
}

bool locate_mass(EnergyModel& model, Stream stream, Team& team) {
  constexpr size_t most_rounds = 60, enough_calm_rounds = 3;
  constexpr float widest = 1e15;  // Another round could overflow.
  Rows rows = model.make_rows();
  rows.resize(n_chains);
  Stream starts = stream.child(Purpose::start);
  for (size_t row = 0; row < n_chains; ++row) model.draw_base(rows.visible, row, starts);
  for (size_t round = 0, calm = 0; round < most_rounds; ++round) {
    rows = tune_step_size(model, rows, stream.child(round), team);
    if (!replace_forbidden(model, rows)) continue;
    calm = refit(model, rows, team) ? calm + 1 : 0;
    if (calm == enough_calm_rounds) return true;
    const std::span deviations(model.gaussian().deviations(model.base.data()),
                               model.visible().sites);
    if (std::ranges::max(deviations) > widest) break;
  }
  return false;
}

}  // namespace tauboltz
