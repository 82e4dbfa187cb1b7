// An RBM's path. A base has fields for both layers, and the hidden one is summed out of the
// weights.
#include "models/rbm.hpp"

namespace tauboltz {
namespace {

class RbmPath : public Path {
 public:
  explicit RbmPath(const Rbm& model)
      : Path(model.visible(), model.hidden_offset() + spaced(model.hidden().width)),
        model_(model),
        hidden_(model.hidden()),
        offset_(model.hidden_offset()) {}

  double log_partition(const float* base, const float* clamp) const override {
    double hidden_part = 0;
    hidden_.log_partition({base + offset_, 0, 1, hidden_.width}, &hidden_part);
    return Path::log_partition(base, clamp) + hidden_part;
  }

  void log_weight_changes(const Rows& rows, size_t count, Bases bases, const float* from,
                          const float* to, Matrix& scratch, double* out) const override {
    if (hidden_.is_binary()) {
      for (size_t row = 0; row < count; ++row) {
        out[row] = simd::kernels().binary_log_partition_gain(rows.fields[row], bases[row] + offset_,
                                                             hidden_.width, from[row], to[row]);
      }
    } else {
      hidden_gains(rows.fields.view(0, count), bases, from, to, scratch, out);
    }
    for (size_t row = 0; row < count; ++row) {
      const double slope = dot(rows.visible, row, model_.visible_bias(), bases[row]);
      out[row] += (double{to[row]} - from[row]) * slope;
    }
  }

  void fit(const float* means, size_t n_rows, float scrambled, float* base) const override {
    Path::fit(means, n_rows, scrambled, base);
    fit_layer(hidden_, means + offset_, n_rows, scrambled, base + offset_);
  }

 private:
  void hidden_gains(ConstReals fields, Bases bases, const float* from, const float* to,
                    Matrix& scratch, double* out) const {
    constexpr size_t block = 64;
    scratch.resize(2 * block);
    std::array<double, 2 * block> partitions;
    for (size_t first = 0; first < fields.rows; first += block) {
      const size_t n = std::min(block, fields.rows - first);
      temper(fields.slice(first, n), from + first, bases.from(first), offset_, scratch.view(0, n));
      temper(fields.slice(first, n), to + first, bases.from(first), offset_, scratch.view(n, n));
      hidden_.log_partition(scratch.view(0, 2 * n), partitions.data());
      for (size_t i = 0; i < n; ++i) out[first + i] = partitions[n + i] - partitions[i];
    }
  }

  const Rbm& model_;
  const Units& hidden_;
  size_t offset_;
};

}  // namespace

std::unique_ptr<Path> make_path(const Rbm& model) { return std::make_unique<RbmPath>(model); }

}  // namespace tauboltz
