// The fully visible Boltzmann machine: probability proportional to exp(s J s / 2 + b s).
#pragma once

#include "models/model.hpp"

namespace tauboltz {

// A row's fields are b + J s. Both halves of J are held: each pair of entries is one parameter,
// and a gradient holds its derivative twice.
class Boltzmann : public Model {
 public:
  // The units are "spin" or "binary".
  Boltzmann(const std::string& kind, size_t sites);

  // fields += scale x the couplings of `site`, for the sites from `first` on.
  void add_couplings(size_t site, float scale, size_t first, float* fields) const;
  // The log weight of a row, less that under independent units with the fields `base`.
  double log_ratio(const Rows& rows, size_t row, const float* base) const;

  void compute_fields(Rows& rows, size_t first, size_t count, Team& team) const override;
  void change(Rows& rows, size_t row, size_t site, float value, Team& team) const override;
  void log_weights(const Rows& rows, size_t count, double* out) const override;
  void add_statistics(Rows& rows, size_t count, const float* weights, float* gradient,
                      Team& team) const override;
  void pull(States& directions, Team& team) const override;
  void centre(float* gradient, Team& team) const override;
  void uncentre(float* step, Team& team) const override;
  void project() override;

 private:
  size_t stride() const { return blocks().front().stride; }

  size_t bias_ = 0;  // An offset.
  Buffer zeros_;
};

}  // namespace tauboltz
