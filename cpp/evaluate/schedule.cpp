// A stage's variance is its squared thermodynamic length over its steps, so the stages are given
// equal lengths (Grosse, Maddison and Salakhutdinov 2013).
#include "evaluate/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tauboltz {

// From a base that suits its mode, little happens until the last tenth of the way.
Schedule::Schedule() {
  for (size_t i = 0; i <= n_stages; ++i) {
    borders_[i] = 1 - std::pow(1 - static_cast<double>(i) / n_stages, 3);
  }
}

std::vector<float> Schedule::betas(size_t n_steps) const {
  std::vector<float> found(n_steps + 1, 1);
  for (size_t step = 0; step < n_steps; ++step) {
    const size_t index = step * n_stages / n_steps;
    const double within =
        static_cast<double>(step * n_stages % n_steps) / static_cast<double>(n_steps);
    found[step] = static_cast<float>(std::lerp(borders_[index], borders_[index + 1], within));
  }
  return found;
}

std::span<const float> Schedule::stage(std::span<const float> betas, size_t index) {
  const size_t n_steps = betas.size() - 1, first = n_steps * index / n_stages;
  return betas.subspan(first, n_steps * (index + 1) / n_stages - first + 1);
}

void Schedule::respace(const ByStage& variances) {
  constexpr double least_length = 0.1;  // Of the mean, so that a quiet stage keeps some steps.
  ByStage lengths{};
  std::ranges::transform(variances, lengths.begin(), [](double v) { return std::sqrt(v); });
  const double mean = std::accumulate(lengths.begin(), lengths.end(), 0.0) / n_stages;
  if (!(mean > 0 && std::isfinite(mean))) return;
  for (double& length : lengths) length = (length / mean + least_length) / (1 + least_length);
  const auto before = borders_;
  double passed = 0;
  for (size_t index = 0, next = 1; index < n_stages; passed += lengths[index++]) {
    for (; next < n_stages && static_cast<double>(next) <= passed + lengths[index]; ++next) {
      const double within = (static_cast<double>(next) - passed) / lengths[index];
      borders_[next] = std::lerp(before[index], before[index + 1], within);
    }
  }
}

}  // namespace tauboltz
