// The path to a user's energy, from a Gaussian with independent sites.
#pragma once

#include "models/path.hpp"

namespace tauboltz {

class EnergyModel;

// A base's fields stay zero, so that the units themselves draw standard normal noise. The means,
// the deviations and the logs of the sites' normalisers follow them.
class GaussianPath : public Path {
 public:
  explicit GaussianPath(const EnergyModel& model);

  const float* means(const float* base) const { return base + means_; }
  const float* deviations(const float* base) const { return base + deviations_; }
  void set_site(float* base, size_t site, double mean, double deviation) const;
  // Of the sites that are not NaN.
  double log_density(const float* base, const float* values) const;

  void draw(const float* base, States& states, size_t row, Stream& stream) const override;
  double log_partition(const float* base, const float* clamp) const override;
  void log_weight_changes(const Rows& rows, size_t count, Bases bases, const float* from,
                          const float* to, Matrix& scratch, double* out) const override;

 private:
  const EnergyModel& model_;
  size_t means_, deviations_, log_normalisers_;  // Offsets in a base.
};

}  // namespace tauboltz
