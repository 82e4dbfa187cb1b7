// The restricted Boltzmann machine: density measure(v) measure(h) exp(v W h + b v + c h).
#pragma once

#include <array>

#include "models/coarse_weights.hpp"
#include "models/model.hpp"
#include "models/sweep_weights.hpp"

namespace tauboltz {

class Rbm : public Model {
 public:
  struct Layer {
    std::string kind;
    size_t sites, n_states;
  };

  Rbm(const Layer& visible, const Layer& hidden);

  const Units& hidden() const { return *hidden_; }
  const float* visible_bias() const { return &parameters[visible_bias_]; }
  // Where the hidden layer's fields start in a base.
  size_t hidden_offset() const { return spaced(visible_->width); }
  void compute_visible_fields(const States& hidden, Reals out, Team& team) const;
  const SweepWeights& sweep_weights() const { return sweep_weights_; }  // For long runs only.
  const CoarseWeights& coarse_to_hidden() const { return coarse_to_hidden_; }  // For plain sweeps.
  const CoarseWeights& coarse_to_visible() const { return coarse_to_visible_; }

  // The same joint law with the layers exchanged, and the way back for its gradients.
  std::unique_ptr<Rbm> exchanged() const;
  void add_exchanged(const Rbm& other, const float* from, float* to) const;

  // Where both layers are Gaussian: equally weighted rows with the visible mean and covariance.
  bool is_gaussian() const;
  Rows sigma_points(Team& team) const;
  double gaussian_log_partition() const;

  void prepare() override;
  void expect(Sweeps sweeps, Team& team) override;
  void compute_fields(Rows& rows, size_t first, size_t count, Team& team) const override;
  void change(Rows& rows, size_t row, size_t site, float value, Team& team) const override;
  void log_weights(const Rows& rows, size_t count, double* out) const override;
  void add_statistics(Rows& rows, size_t count, const float* weights, float* gradient,
                      Team& team) const override;
  void add_means(Rows& rows, size_t first, size_t count, const float* weights,
                 float* total) const override;
  bool reconstruct(States& profiles, Team& team) const override;
  void pull(States& directions, Team& team) const override;
  std::vector<std::span<float>> fitted() override;
  void centre(float* gradient, Team& team) const override;
  void uncentre(float* step, Team& team) const override;
  void project() override;
  bool is_normalisable() const override;
  void shrink(float share) override;

 private:
  struct Marginal;
  Marginal gaussian_marginal() const;
  const float* visible_means() const { return means.data(); }
  const float* hidden_means() const { return &means[hidden_offset()]; }
  bool holds_means() const { return visible_->learns_precision() && hidden_->n_states != 0; }
  size_t stride() const { return blocks().front().stride; }

  std::array<Layer, 2> layers_;
  std::unique_ptr<Units> hidden_;
  size_t visible_bias_ = 0, hidden_bias_ = 0, log_precision_ = 0;  // Offsets.
  SweepWeights sweep_weights_;
  bool has_sweep_weights_ = false;
  CoarseWeights coarse_to_hidden_, coarse_to_visible_;
  Buffer zeros_;
};

std::unique_ptr<Path> make_path(const Rbm& model);

}  // namespace tauboltz
