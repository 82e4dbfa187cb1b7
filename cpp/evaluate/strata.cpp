// Draws from given strata, forwards and in reverse.
#include "evaluate/strata.hpp"

#include <cmath>

namespace tauboltz {

Strata::Strata(const Model& model) : bases_(own_base(model)), ends_(bases_) {}

// Each stratum has two chains or more, so that it has a variance.
std::vector<size_t> Strata::allot(size_t n_chains) const {
  std::vector<size_t> strata;
  for (size_t stratum = 0; stratum < size(); ++stratum) {
    const double count = std::round(shares_[stratum] * static_cast<double>(n_chains));
    strata.insert(strata.end(), std::max<size_t>(static_cast<size_t>(count), 2), stratum);
  }
  return strata;
}

Strata::Gains Strata::anneal(const Annealer& annealer, Population& chains,
                             std::span<const float> betas, Stream stream) const {
  Gains gains(chains.size());
  for (size_t stage = 0; stage < Schedule::n_stages; ++stage) {
    const std::span part = Schedule::stage(betas, stage);
    if (part.size() == 1) continue;
    const std::vector<double> before = chains.log_weights;
    annealer.anneal(chains, bases_, part, stream.child(stage));
    annealer.cluster.share(chains.log_weights);
    for (size_t id = 0; id < gains.size(); ++id) {
      gains[id][stage] = chains.log_weights[id] - before[id];
    }
  }
  return gains;
}

// Each chain's weight has the expectation Z.
Population Strata::forward(const Annealer& annealer, size_t n_chains, size_t n_steps, Stream stream,
                           Gains& gains) const {
  const Model& model = annealer.model;
  Population chains = annealer.begin(bases_, allot(n_chains), stream);
  for (size_t id = 0; id < chains.size(); ++id) {
    chains.log_weights[id] = model.path().log_partition(bases_[chains.strata[id]], nullptr);
  }
  gains = anneal(annealer, chains, schedule_.betas(n_steps), stream);
  chains.share(model.visible(), annealer.cluster);
  return chains;
}

void Strata::give_credit(Population& chains, const Matrix& densities) const {
  std::vector<double> sizes(size());
  for (const size_t stratum : chains.strata) sizes[stratum] += 1;
  for (size_t id = 0; id < chains.size(); ++id) {
    const size_t stratum = chains.strata[id];
    chains.log_weights[id] +=
        credit_.of(stratum, densities[id], shares_) - std::log(sizes[stratum]);
  }
}

Population Strata::draw(const Annealer& annealer, size_t n_chains, size_t n_steps,
                        Stream stream) const {
  Gains gains;
  Population chains = forward(annealer, n_chains, n_steps, stream, gains);
  give_credit(chains, log_densities(annealer.model, chains.rows.visible, ends_, annealer.team));
  return chains;
}

void Strata::reverse(const Annealer& annealer, Population& chains, size_t n_steps,
                     Stream stream) const {
  const Model& model = annealer.model;
  const Matrix densities = log_densities(model, chains.rows.visible, ends_, annealer.team);
  chains.log_weights.resize(chains.size());
  for (size_t id = 0; id < chains.size(); ++id) {
    const size_t stratum = chains.strata[id];
    chains.log_weights[id] = -model.path().log_partition(bases_[stratum], nullptr) -
                             credit_.of(stratum, densities[id], shares_);
  }
  std::vector<float> betas = schedule_.betas(n_steps);
  std::ranges::reverse(betas);
  anneal(annealer, chains, betas, stream);
}

}  // namespace tauboltz
