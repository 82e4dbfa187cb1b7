// Adam (Kingma and Ba 2015), with its usual constants.
#include <Eigen/Core>
#include <cmath>

#include "base/matrix.hpp"
#include "simd/kernels.hpp"
#include "train/optimizer.hpp"

namespace tauboltz {
namespace {

class Adam : public Optimizer {
 public:
  explicit Adam(size_t size) : means_(size), squares_(size) {}

  void make_step(std::span<float> gradient, float rate, Team& team) override {
    constexpr float mean_decay = 0.9F, square_decay = 0.999F, floor = 1e-8F;
    const auto steps = static_cast<double>(++steps_);
    const auto root = static_cast<float>(std::sqrt(1 - std::pow(square_decay, steps)));
    const auto scale = static_cast<float>(rate * root / (1 - std::pow(mean_decay, steps)));
    const float damping = damp(gradient, square_decay);
    const size_t size = gradient.size();
    team.split(size / row_padding, 0.6 * static_cast<double>(size), [&](size_t a, size_t b) {
      const size_t first = a * row_padding;
      simd::kernels().adam({&gradient[first], &means_[first], &squares_[first],
                            (b - a) * row_padding, damping, mean_decay, square_decay, scale,
                            floor * root});
    });
  }

  void save(Archive& archive) const override {
    archive.numbers["adam_steps"] = {static_cast<double>(steps_)};
    archive.numbers["adam_squared_norm"] = {squared_norm_};
    archive.reals["adam_means"].assign(means_.begin(), means_.end());
    archive.reals["adam_squares"].assign(squares_.begin(), squares_.end());
  }
  void load(const Archive& archive) override {
    steps_ = archive.count("adam_steps");
    archive.read("adam_squared_norm", std::span(&squared_norm_, 1));
    archive.read("adam_means", means_);
    archive.read("adam_squares", squares_);
  }

 private:
  // One pair that meets very late gives a gradient thousands of times the usual size. Its square
  // would stall the next several thousand steps, so it counts as ten times the usual size.
  float damp(std::span<const float> gradient, double decay) {
    const double square =
        Eigen::Map<const Eigen::VectorXf>(gradient.data(), std::ssize(gradient)).squaredNorm();
    const double most =
        100 * squared_norm_ / (1 - std::pow(decay, static_cast<double>(steps_ - 1)));
    const bool is_outlier = squared_norm_ > 0 && square > most;
    squared_norm_ = decay * squared_norm_ + (1 - decay) * (is_outlier ? most : square);
    return is_outlier ? static_cast<float>(std::sqrt(most / square)) : 1;
  }

  size_t steps_ = 0;
  double squared_norm_ = 0;
  Buffer means_, squares_;
};

}  // namespace

std::unique_ptr<Optimizer> make_adam(size_t size) { return std::make_unique<Adam>(size); }

}  // namespace tauboltz
