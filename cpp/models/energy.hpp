// A density exp(-energy) over real variables, where the energy is somebody else's function.
#pragma once

#include <functional>
#include <span>

#include "models/model.hpp"

namespace tauboltz {

// A row's fields are the energy's gradient, if there is one, and then the energy as the sum of two
// floats. The base is a Gaussian with independent sites.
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
  const float* base_means() const { return visible_means(); }
  const float* base_deviations() const { return &reference[deviations_]; }
  // Of the sites that are not NaN.
  double base_log_density(const float* values) const;

  // The spread of a proposal at beta 1, in the base's deviations.
  float step_size() const { return reference.back(); }
  void set_step_size(float size) { reference.back() = size; }

  void compute_fields(Rows& rows, size_t first, size_t count, Team& team) const override;
  void log_weights(const Rows& rows, size_t count, double* out) const override;
  void log_weight_changes(const Rows& rows, size_t count, const float* from, const float* to,
                          Matrix& scratch, double* out) const override;
  void add_statistics(Rows& rows, size_t count, const float* weights, float* gradient,
                      Team& team) const override;
  void fit_reference(Rows& anchors, Team& team) override;
  void draw_base(States& states, size_t row, Stream& stream) const override;
  double base_log_partition(const float* clamp) const override;

 private:
  std::span<const float> values() const { return {parameters.data(), blocks().front().width}; }
  void set_base(size_t site, double mean, double deviation);

  Functions functions_;
  size_t gradient_width_;
  size_t deviations_, log_normalisers_;  // Offsets in the reference.
};

}  // namespace tauboltz
