// Units that are 0 or 1, held as bits.
#include "simd/kernels.hpp"
#include "units/units.hpp"

namespace tauboltz {
namespace {

class Binary : public Units {
 public:
  explicit Binary(size_t n) : Units(n, n, Coding::bits, 2) {}

  void draw(ConstReals fields, Stream* streams, States& out, size_t first) const override {
    simd::kernels().binary_draw(fields, streams, out.bits(first, fields.rows));
  }
  void draw_coupled(const simd::Pairs& pairs, States& out) const override {
    simd::kernels().binary_couple(pairs, out.bits(0, pairs.fields.rows));
  }
  void log_partition(ConstReals fields, double* out) const override {
    simd::kernels().binary_log_partition(fields, out);
  }
  void mean(Reals fields, const float* weights) const override {
    simd::kernels().binary_mean(fields, weights);
  }
  void fields_for_means(const float* means, size_t n_rows, float* fields) const override {
    for (size_t i = 0; i < width; ++i) {
      fields[i] = log_count(means[i], n_rows) - log_count(1 - means[i], n_rows);
    }
  }
};

}  // namespace

std::unique_ptr<Units> make_binary(size_t sites) { return std::make_unique<Binary>(sites); }

}  // namespace tauboltz
