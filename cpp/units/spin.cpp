// Units that are -1 or +1.
#include "simd/kernels.hpp"
#include "units/units.hpp"

namespace tauboltz {
namespace {

class Spin : public Units {
 public:
  explicit Spin(size_t n) : Units(n, n, Coding::reals, 2) {}

  float value_of_state(size_t state) const override { return state == 0 ? -1.0F : 1.0F; }
  void draw(ConstReals fields, Stream* streams, States& out, size_t first) const override {
    simd::kernels().spin_draw(fields, streams, out.reals(first, fields.rows));
  }
  void mean(Reals fields, const float* weights) const override {
    simd::kernels().spin_mean(fields, weights);
  }
  void draw_coupled(const simd::Pairs& pairs, States& out) const override {
    simd::kernels().spin_couple(pairs, out.reals(0, pairs.fields.rows));
  }
  void log_partition(ConstReals fields, double* out) const override {
    simd::kernels().spin_log_partition(fields, out);
  }
  void fields_for_means(const float* means, size_t n_rows, float* fields) const override {
    for (size_t i = 0; i < width; ++i) {
      const float up = (1 + means[i]) / 2;
      fields[i] = (log_count(up, n_rows) - log_count(1 - up, n_rows)) / 2;
    }
  }
};

}  // namespace

std::unique_ptr<Units> make_spin(size_t sites) { return std::make_unique<Spin>(sites); }

}  // namespace tauboltz
