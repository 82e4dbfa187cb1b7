// One sweep of single-site Gibbs sampling. A pair shares its uniforms, which couples each site
// maximally.
#include "mcmc/site_gibbs.hpp"

#include <Eigen/Core>
#include <cmath>

namespace tauboltz {
namespace {

// A site is up with probability sigmoid(t) if t exceeds a logistic variate, log(u / (1 - u)).
void draw_thresholds(Stream& stream, float* thresholds, size_t width) {
  for (size_t site = 0; site < width; ++site) {
    const double uniform = stream.uniform();
    thresholds[site] = static_cast<float>(uniform) / static_cast<float>(1 - uniform);
  }
  Eigen::Map<Eigen::ArrayXf> odds(thresholds, static_cast<Eigen::Index>(width));
  odds = odds.log();
}

}  // namespace

// Only the fields of later sites are kept up to date.
void SiteGibbs::scan(Chains& chains, size_t row, const float* thresholds) const {
  const Units& units = model_.visible();
  const float down = units.value_of_state(0), gap = 1 - down, beta = chains.betas[row];
  const float *base = chains.bases()[row], *clamp = chains.clamp(row);
  States& states = chains.rows.visible;
  float* fields = chains.rows.fields[row];
  for (size_t site = 0; site < units.width; ++site) {
    if (clamp != nullptr && !std::isnan(clamp[site])) continue;
    const float field = beta * fields[site] + (1 - beta) * base[site];
    const float value = gap * field > thresholds[site] ? 1 : down;
    const float change = value - states.get(row, site);
    if (change == 0) continue;
    states.set(row, site, value);
    model_.add_couplings(site, change, site - site % row_padding, fields);
  }
}

void SiteGibbs::sweep(Chains& chains, Team& team) {
  const size_t count = chains.n_rows();
  thresholds_.resize(count);
  const double nanoseconds = static_cast<double>(count) * model_.traits().sweep_nanoseconds;
  team.split(count, nanoseconds, [&](size_t first, size_t last) {
    for (size_t row = first; row < last; ++row) {
      if (chains.lags(row)) continue;
      draw_thresholds(chains.streams[row], thresholds_[row], thresholds_.width());
      scan(chains, row, thresholds_[row]);
      if (row < chains.n_paired_rows()) scan(chains, row + chains.rungs, thresholds_[row]);
    }
  });
  // Afresh, so that rounding cannot drift and equal states have equal fields.
  model_.compute_fields(chains.rows, 0, count, team);
}

}  // namespace tauboltz
