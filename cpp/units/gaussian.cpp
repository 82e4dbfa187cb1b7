// Real units with measure exp(-precision x^2 / 2).
#include <cmath>
#include <numbers>

#include "simd/kernels.hpp"
#include "units/units.hpp"

namespace tauboltz {
namespace {

class Gaussian : public Units {
 public:
  Gaussian(size_t n, bool learnt)
      : Units(n, n, Coding::reals, 0),
        learnt_(learnt),
        precisions_(padded(n)),
        variances_(padded(n)),
        deviations_(padded(n)) {
    Gaussian::set_log_precisions(Buffer(n).data());
  }

  bool learns_precision() const override { return learnt_; }
  void set_log_precisions(const float* log_precisions) override {
    log_normaliser_ = 0;
    for (size_t i = 0; i < width; ++i) {
      precisions_[i] = std::exp(log_precisions[i]);
      variances_[i] = 1 / precisions_[i];
      deviations_[i] = std::sqrt(variances_[i]);
      log_normaliser_ += log_normaliser(i);
    }
  }

  void draw(ConstReals fields, Stream* streams, States& out, size_t first) const override {
    simd::kernels().gaussian_draw(fields, deviations_.data(), streams,
                                  out.reals(first, fields.rows));
  }
  void log_partition(ConstReals fields, double* out) const override {
    simd::kernels().sum_squares(fields, variances_.data(), out);
    for (size_t row = 0; row < fields.rows; ++row) out[row] = out[row] / 2 + log_normaliser_;
  }
  void mean(Reals fields, const float* weights) const override {
    for (size_t row = 0; row < fields.rows; ++row) {
      const float weight = weights[row];
      for (size_t i = 0; i < variances_.size(); ++i) fields[row][i] *= weight * variances_[i];
    }
  }
  void fields_for_means(const float* means, size_t /*n_rows*/, float* fields) const override {
    for (size_t i = 0; i < width; ++i) fields[i] = means[i] * precisions_[i];
  }

  void add_log_measure(ConstReals states, double* out) const override {
    for (size_t row = 0; row < states.rows; ++row) {
      double squares = 0;
      simd::kernels().sum_squares(states.slice(row, 1), precisions_.data(), &squares);
      out[row] -= squares / 2;
    }
  }
  void add_precision_gradient(ConstReals values, bool are_fields, const float* weights,
                              float* gradient) const override {
    // Under a field f, the mean of precision x^2 is variance f^2 + 1.
    const Buffer& scales = are_fields ? variances_ : precisions_;
    const float noise = are_fields ? 1 : 0;
    for (size_t row = 0; row < values.rows; ++row) {
      const float half = weights[row] / 2;
      const float* x = values[row];
      for (size_t i = 0; i < width; ++i) gradient[i] -= half * (scales[i] * x[i] * x[i] + noise);
    }
  }

  double site_log_probability(const float* fields, size_t site, float value) const override {
    const double miss = value - fields[site] * variances_[site];
    return -miss * miss * precisions_[site] / 2 - log_normaliser(site);
  }

 private:
  double log_normaliser(size_t i) const {
    return std::log(2 * std::numbers::pi * variances_[i]) / 2;
  }

  bool learnt_;
  Buffer precisions_, variances_, deviations_;
  double log_normaliser_ = 0;
};

}  // namespace

std::unique_ptr<Units> make_gaussian(size_t sites, bool learnt_variance) {
  return std::make_unique<Gaussian>(sites, learnt_variance);
}

}  // namespace tauboltz
