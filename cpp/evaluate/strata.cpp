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

Population Strata::draw_rounds(const Annealer& annealer, size_t n_rounds, size_t n_chains,
                               size_t n_steps, Stream stream) const {
  const Model& model = annealer.model;
  std::vector<size_t> strata;
  Stream offsets = stream.child(Purpose::shuffle);
  for (size_t round = 0; round < n_rounds; ++round) {
    const std::vector<size_t> allotted = spread_evenly(shares_, n_chains, offsets.uniform());
    strata.insert(strata.end(), allotted.begin(), allotted.end());
  }
  Population chains = annealer.begin(bases_, std::move(strata), stream);
  annealer.anneal(chains, bases_, schedule_.betas(n_steps), stream.child(Purpose::chain));
  chains.share(model.visible(), annealer.cluster);
  const Matrix densities = log_densities(model, chains.rows.visible, ends_, annealer.team);
  for (size_t id = 0; id < chains.size(); ++id) {
    const size_t stratum = chains.strata[id];
    chains.log_weights[id] += model.path().log_partition(bases_[stratum], nullptr) +
                              credit_.of(stratum, densities[id], shares_) -
                              std::log(shares_[stratum] * static_cast<double>(n_chains));
  }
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

void Strata::save(Archive& archive) const {
  std::vector<float>& fields = archive.reals["strata_fields"];
  for (const Matrix* matrix : {&bases_, &ends_}) {
    for (size_t i = 0; i < size(); ++i) {
      fields.insert(fields.end(), (*matrix)[i], (*matrix)[i] + matrix->width());
    }
  }
  archive.numbers["strata"] = {static_cast<double>(size())};
  archive.numbers["strata_shares"] = shares_;
  credit_.save(archive);
  schedule_.save(archive);
}

void Strata::load(const Archive& archive) {
  constexpr size_t most_strata = 4096;
  const size_t count = archive.count("strata"), width = bases_.width();
  if (count == 0 || count > most_strata) Archive::refuse("strata");
  std::span fields = archive.view("strata_fields", 2 * count * width);
  for (Matrix* matrix : {&bases_, &ends_}) {
    matrix->resize(count);
    for (size_t i = 0; i < count; ++i, fields = fields.subspan(width)) {
      std::ranges::copy(fields.first(width), (*matrix)[i]);
    }
  }
  shares_.resize(count);
  archive.read("strata_shares", shares_);
  if (!std::ranges::all_of(shares_, [](double share) { return share > 0 && share <= 1; })) {
    Archive::refuse("strata_shares");
  }
  credit_ = Credit(count);
  credit_.load(archive);
  schedule_.load(archive);
}

}  // namespace tauboltz
