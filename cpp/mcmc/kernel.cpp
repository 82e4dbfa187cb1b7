// The register of kernels.
#include "mcmc/kernel.hpp"

#include "mcmc/adaptation.hpp"
#include "mcmc/block_gibbs.hpp"
#include "mcmc/metropolis.hpp"
#include "mcmc/site_gibbs.hpp"

namespace tauboltz {

std::unique_ptr<Kernel> make_kernel(const Model& model) {
  if (const auto* machine = dynamic_cast<const Boltzmann*>(&model)) {
    return std::make_unique<SiteGibbs>(*machine);
  }
  if (const auto* general = dynamic_cast<const EnergyModel*>(&model)) {
    return std::make_unique<Metropolis>(*general);
  }
  return std::make_unique<BlockGibbs>(dynamic_cast<const Rbm&>(model));
}

void calibrate(Model& model, Rows& anchors, Stream stream, Team& team) {
  model.fit_to(anchors, team);
  if (auto* general = dynamic_cast<EnergyModel*>(&model)) {
    tune_step_size(*general, anchors, stream, team);
  }
}

void calibrate(Model& model, std::span<const float> fields, Stream stream, Team& team) {
  const Units& units = model.visible();
  if (fields.size() != units.width) throw std::invalid_argument("the fields do not fit the model");
  Matrix padded_fields(1, units.width);
  std::ranges::copy(fields, padded_fields[0]);
  Rows anchors = model.make_rows();
  anchors.resize(1024);
  for (size_t row = 0; row < anchors.size(); ++row) {
    units.draw(padded_fields.view(0, 1), &stream, anchors.visible, row);
  }
  calibrate(model, anchors, stream, team);
}

}  // namespace tauboltz
