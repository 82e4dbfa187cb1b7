// Lloyd's algorithm, from seeds drawn by the fourth power of their distance from the earlier ones.
#include "evaluate/clusters.hpp"

#include <cmath>
#include <numeric>

#include "models/products.hpp"

namespace tauboltz {
namespace {

constexpr size_t most_iterations = 6;
constexpr double smoothed_worth = 32;  // For each state of a site.

using Labels = std::vector<size_t>;

Labels seed(const States& points, std::span<const double> weights, size_t most, Stream stream) {
  const size_t count = points.rows();
  std::vector<float> squares(count), products(count);
  for (size_t i = 0; i < count; ++i) {
    simd::kernels().dot_rows(points.reals(i, 1), points.values(i), &squares[i]);
  }
  Labels labels(count);
  std::vector<double> distances(count, INFINITY), passed(count);
  auto next = static_cast<size_t>(std::ranges::max_element(weights) - weights.begin());
  for (size_t label = 0; label < most; ++label) {
    simd::kernels().dot_rows(points.reals(0, count), points.values(next), products.data());
    double total = 0;
    for (size_t i = 0; i < count; ++i) {
      const double distance = std::max(squares[i] + squares[next] - 2 * products[i], 0.0F);
      if (distance < distances[i]) {
        distances[i] = distance;
        labels[i] = label;
      }
      passed[i] = total += weights[i] * distances[i] * distances[i];
    }
    if (!(total > 0 && std::isfinite(total))) break;
    const auto found = std::lower_bound(passed.begin(), passed.end() - 1, stream.uniform() * total);
    next = static_cast<size_t>(found - passed.begin());
  }
  return labels;
}

// The weighted mean of each label's points, and their effective number: zero if there are none.
std::vector<double> average(const States& points, std::span<const double> weights,
                            const Labels& labels, Matrix& means) {
  std::vector<double> totals(means.rows()), counts(means.rows());
  for (size_t i = 0; i < labels.size(); ++i) totals[labels[i]] += weights[i];
  for (size_t i = 0; i < labels.size(); ++i) {
    if (!(weights[i] > 0)) continue;
    const auto share = static_cast<float>(weights[i] / totals[labels[i]]);
    add_rows(points, i, 1, &share, means[labels[i]]);
    counts[labels[i]] += double{share} * share;
  }
  for (double& count : counts) count = count > 0 ? 1 / count : 0;
  return counts;
}

// Moves each point to the nearest mean, and returns whether any moved.
bool relabel(const States& points, std::span<const double> weights, size_t most, Labels& labels,
             Team& team) {
  Matrix means(padded(most), points.width()), scores(points.rows(), most);
  const std::vector<double> counts = average(points, weights, labels, means);
  Buffer offsets(spaced(most));
  for (size_t label = 0; label < most; ++label) {
    simd::kernels().dot_rows(means.view(label, 1), means[label], &offsets[label]);
    offsets[label] = counts[label] > 0 ? -offsets[label] / 2 : -INFINITY;
  }
  multiply(points, 0, {means[0], means.stride(), true}, offsets.data(),
           scores.view(0, points.rows()), team);
  const Labels before = labels;
  for (size_t i = 0; i < labels.size(); ++i) {
    labels[i] = static_cast<size_t>(std::max_element(scores[i], scores[i] + most) - scores[i]);
  }
  return labels != before;
}

}  // namespace

void Profiles::smooth(const Model& model, Team& team) {
  if (!model.reconstruct(means, team)) return;
  states_each *=
      smoothed_worth * static_cast<double>(std::max<size_t>(model.visible().n_states, 2));
}

Profiles profile(const Model& model, Rows& rows) {
  Profiles profiles(model, rows.size(), 1);
  const float weight = 1;
  for (size_t row = 0; row < rows.size(); ++row) {
    model.add_means(rows, row, 1, &weight, profiles.means.values(row));
  }
  return profiles;
}

Clusters::Clusters(const Model& model, const Profiles& profiles, std::span<const double> weights,
                   size_t most, Stream stream, Team& team)
    : means(0, profiles.means.width()) {
  States points(Coding::reals, profiles.means.rows(), model.visible().width);
  for (size_t i = 0; i < points.rows(); ++i) {
    std::copy_n(profiles.means.values(i), points.width(), points.values(i));
  }
  Labels labels = seed(points, weights, most, stream);
  for (size_t i = 0; i < most_iterations && most > 1; ++i) {
    team.poll();
    if (!relabel(points, weights, most, labels, team)) break;
  }
  Matrix all(most, means.width());
  const std::vector<double> counts = average(profiles.means, weights, labels, all);
  for (size_t label = 0; label < most; ++label) {
    if (counts[label] == 0) continue;
    std::copy_n(all[label], all.width(), means.append());
    n_states.push_back(counts[label] * profiles.states_each);
  }
}

void Clusters::append_bases(const Model& model, Matrix& bases) const {
  for (size_t i = 0; i < means.rows(); ++i) {
    model.path().fit(means[i], static_cast<size_t>(std::ceil(n_states[i])), 0.0F, bases.append());
  }
}

}  // namespace tauboltz
