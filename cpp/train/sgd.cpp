// Stochastic gradient ascent, with heavy-ball momentum.
#include "train/optimizer.hpp"

namespace tauboltz {
namespace {

class Sgd : public Optimizer {
 public:
  Sgd(size_t size, float momentum) : momentum_(momentum), velocity_(momentum == 0 ? 0 : size) {}

  void make_step(std::span<float> gradient, float rate, Team& team) override {
    team.split(gradient.size(), 0.2 * static_cast<double>(gradient.size()),
               [&](size_t a, size_t b) {
                 for (size_t i = a; i < b && !is_plain(); ++i) {
                   gradient[i] = velocity_[i] = momentum_ * velocity_[i] + gradient[i];
                 }
                 for (float& value : gradient.subspan(a, b - a)) value *= rate;
               });
  }
  bool is_linear() const override { return true; }
  bool is_plain() const override { return velocity_.empty(); }

  void save(Archive& archive) const override { archive.reals["velocity"] = velocity_; }
  void load(const Archive& archive) override { archive.read("velocity", velocity_); }

 private:
  float momentum_;
  std::vector<float> velocity_;
};

}  // namespace

std::unique_ptr<Optimizer> make_sgd(size_t size, float momentum) {
  return std::make_unique<Sgd>(size, momentum);
}

}  // namespace tauboltz
