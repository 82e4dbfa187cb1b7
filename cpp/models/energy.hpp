// A density exp(-energy) over real variables, where the energy is somebody else's function.
#pragma once

#include <functional>
#include <span>

#include "models/gaussian_path.hpp"
#include "models/model.hpp"

namespace tauboltz {

// A row's fields are the energy's gradient, if there is one, and then the energy as the sum of two
// floats.
class EnergyModel : public Model {
 public:
  // Each takes a batch of states, and is called only from the thread that called the engine.
  struct Functions {
    // Writes the energies, which may be +infinity but not NaN. Writes their finite gradients too,
    // unless `gradients` has no width.
    std::function<void(std::span<const float> parameters, ConstReals states, double* energies,
                       Reals gradients)>
        evaluate;
    // total -= the weighted sum of the energies' gradients in the parameters.
    std::function<void(std::span<const float> parameters, ConstReals states, const float* weights,
                       float* total)>
        subtract_gradient;
  };

  // An infinite energy is held as this, so that differences and products with zero are numbers.
  static constexpr double forbidden = 0x1p100;

  // The base starts with these means and deviations, one a site.
  EnergyModel(std::span<const float> means, std::span<const float> deviations, size_t n_parameters,
              bool has_gradient, Functions functions);

  bool has_gradient() const { return gradient_width_ != 0; }
  double energy(const Rows& rows, size_t row) const {
    const float* parts = rows.fields[row] + gradient_width_;
    return static_cast<double>(parts[0]) + parts[1];
  }
  bool allows(const Rows& rows, size_t row) const { return energy(rows, row) < forbidden; }
  const GaussianPath& gaussian() const { return static_cast<const GaussianPath&>(path()); }

  // The spread of a proposal at beta 1, in the base's deviations.
  float step_size = 0.5F;

  void compute_fields(Rows& rows, size_t first, size_t count, Team& team) const override;
  void log_weights(const Rows& rows, size_t count, double* out) const override;
  void add_statistics(Rows& rows, size_t count, const float* weights, float* gradient,
                      Team& team) const override;
  void fit_to(Rows& anchors, Team& team) override;
  std::vector<std::span<float>> fitted() override { return {base, {&step_size, 1}}; }

 private:
  std::span<const float> values() const { return {parameters.data(), blocks().front().width}; }

  Functions functions_;
  size_t gradient_width_;
};

}  // namespace tauboltz
