// Fits the credits by Newton's method.
#include "evaluate/credit.hpp"

#include <Eigen/Cholesky>
#include <cmath>
#include <utility>

#include "models/products.hpp"

namespace tauboltz {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

// Credit for a stratum that never gets to a state is mass lost in all but the rarest runs, whereas
// none for one that seldom does costs little. So what is below this share of the largest is cut.
constexpr double least_credit = 0.1;
constexpr double offset_ridge = 1e-3, power_ridge = 1e-2;
constexpr size_t most_iterations = 40, most_halvings = 30;
constexpr double reach = 5;  // Deviations of the log density, below the lowest of a stratum's ends.
constexpr double barred = -1e6;

// The log density below which a stratum's chains are taken never to end.
std::vector<double> find_floors(const Matrix& densities, const Population& pilot) {
  std::vector<double> floors(densities.width(), INFINITY), gaps{0};
  for (size_t id = 0; id < pilot.size(); ++id) {
    const size_t own = pilot.strata[id];
    floors[own] = std::min<double>(floors[own], densities[id][own]);
    if (id != 0 && pilot.strata[id - 1] == own) {
      gaps.push_back(std::abs(densities[id][own] - densities[id - 1][own]));
    }
  }
  // The median gap between two normal values is about their deviation.
  std::erase_if(gaps, [](double gap) { return std::isnan(gap); });
  std::ranges::sort(gaps);
  for (double& floor : floors) floor -= reach * gaps[gaps.size() / 2];
  return floors;
}

// A chain that arrives with a weight far below the mass around it came by a path on which weights
// are wild, and counts for that much less. A cell's mass is the most that any stratum saw in it.
VectorXd judge_arrivals(const MatrixXd& densities, const Population& pilot, const VectorXd& sizes) {
  const double highest = std::ranges::max(pilot.log_weights);
  constexpr double faintest = -600;  // Lower weights would round to zero.
  std::vector<Index> cells(pilot.size());
  VectorXd weights(densities.rows());
  MatrixXd seen = MatrixXd::Zero(sizes.size(), sizes.size());
  for (Index i = 0; i < weights.size(); ++i) {
    densities.row(i).maxCoeff(&cells[i]);
    const auto stratum = static_cast<Index>(pilot.strata[i]);
    weights[i] = std::exp(std::max(pilot.log_weights[i] - highest, faintest));
    seen(cells[i], stratum) += weights[i] / sizes[stratum];
  }
  for (Index i = 0; i < weights.size(); ++i) {
    weights[i] = std::min(weights[i] / seen.row(cells[i]).maxCoeff(), 1.0);
  }
  return weights;
}

// The parameters are the strata's offsets, and then the power.
struct Regression {
  MatrixXd features, bars;
  const std::vector<size_t>& labels;
  VectorXd weights, ridge;
  MatrixXd chances;  // Under the parameters of the last loss.

  double loss(const VectorXd& parameters) {
    const Index n_strata = features.cols();
    chances =
        (parameters[n_strata] * features + bars).rowwise() + parameters.head(n_strata).transpose();
    double total = ridge.dot(parameters.cwiseAbs2()) / 2;
    for (Index i = 0; i < features.rows(); ++i) {
      const double largest = chances.row(i).maxCoeff();
      const double own = chances(i, static_cast<Index>(labels[i])) - largest;
      chances.row(i) = (chances.row(i).array() - largest).exp();
      const double sum = chances.row(i).sum();
      chances.row(i) /= sum;
      total += weights[i] * (std::log(sum) - own);
    }
    return total;
  }

  VectorXd newton_step(const VectorXd& parameters) const {
    const Index n = features.cols();
    const VectorXd expected = chances.cwiseProduct(features).rowwise().sum();
    const MatrixXd weighted = weights.asDiagonal() * chances;
    const MatrixXd spread = features.colwise() - expected;
    VectorXd slope = ridge.cwiseProduct(parameters);
    slope.head(n) += weighted.colwise().sum();
    for (Index i = 0; i < features.rows(); ++i) {
      const auto label = static_cast<Index>(labels[i]);
      slope[label] -= weights[i];
      slope[n] -= weights[i] * spread(i, label);
    }
    MatrixXd curvature = ridge.asDiagonal();
    curvature.topLeftCorner(n, n) -= weighted.transpose() * chances;
    curvature.diagonal().head(n) += weighted.colwise().sum();
    curvature.row(n).head(n) = weighted.cwiseProduct(spread).colwise().sum();
    curvature(n, n) += weighted.cwiseProduct(spread.cwiseAbs2()).sum();
    return -curvature.ldlt().solve(slope);  // It reads the lower half.
  }

  VectorXd solve() {
    constexpr double tolerance = 1e-4;
    VectorXd parameters = VectorXd::Zero(ridge.size());
    double present = loss(parameters), gain = INFINITY;
    for (size_t i = 0; i < most_iterations && gain > tolerance; ++i) {
      VectorXd step = newton_step(parameters);
      double next = loss(parameters + step);
      for (size_t j = 0; j < most_halvings && !(next < present); ++j) {
        step /= 2;
        next = loss(parameters + step);
      }
      if (!(next < present)) break;
      parameters += step;
      gain = present - next;
      present = next;
    }
    return parameters;
  }
};

}  // namespace

Matrix log_densities(const Model& model, const States& visible, const Matrix& bases, Team& team) {
  const Units& units = model.visible();
  const size_t count = bases.rows();
  Matrix fields(padded(count), units.width), densities(visible.rows(), count);
  Buffer offsets(spaced(count));
  for (size_t i = 0; i < count; ++i) {
    std::copy_n(bases[i], units.width, fields[i]);
    offsets[i] = static_cast<float>(-model.path().Path::log_partition(bases[i], nullptr));
  }
  multiply(visible, 0, {fields[0], fields.stride(), true}, offsets.data(),
           densities.view(0, visible.rows()), team);
  return densities;
}

Credit::Credit(const Matrix& densities, const Population& pilot)
    : offsets_(densities.width()), floors_(find_floors(densities, pilot)) {
  const auto count = static_cast<Index>(pilot.size()), n = static_cast<Index>(densities.width());
  MatrixXd features(count, n), bars(count, n);
  VectorXd sizes = VectorXd::Zero(n), ridge = VectorXd::Constant(n + 1, offset_ridge);
  ridge[n] = power_ridge;
  for (Index i = 0; i < count; ++i) {
    features.row(i) = Eigen::Map<const Eigen::VectorXf>(densities[i], n).cast<double>();
    for (Index j = 0; j < n; ++j) bars(i, j) = features(i, j) < floors_[j] ? barred : 0;
    features.row(i).array() -= features.row(i).maxCoeff();
    sizes[static_cast<Index>(pilot.strata[i])] += 1;
  }
  const VectorXd weights = judge_arrivals(features + bars, pilot, sizes);
  const VectorXd found = Regression{features, bars, pilot.strata, weights, ridge, {}}.solve();
  power_ = found[n];
  for (Index i = 0; i < n; ++i) offsets_[i] = found[i] - std::log(sizes[i]);
}

double Credit::of(size_t stratum, const float* densities, std::span<const double> shares) const {
  // A state beyond every stratum's reach goes to the one that it is least far beyond.
  double nearest = -INFINITY;
  for (size_t i = 0; i < floors_.size(); ++i)
    nearest = std::max(nearest, densities[i] - floors_[i]);
  std::vector<double> logs(offsets_.size());
  for (size_t i = 0; i < logs.size(); ++i) {
    logs[i] = power_ * densities[i] + offsets_[i] + std::log(shares[i]);
    if (densities[i] - floors_[i] < std::min(nearest, 0.0)) logs[i] = -INFINITY;
  }
  const double largest = std::ranges::max(logs), least = largest + std::log(least_credit);
  double total = 0;
  for (const double value : logs) total += value < least ? 0 : std::exp(value - largest);
  return logs[stratum] < least ? -INFINITY : logs[stratum] - largest - std::log(total);
}

void Credit::save(Archive& archive) const {
  archive.numbers["credit_power"] = {power_};
  archive.numbers["credit_offsets"] = offsets_;
  archive.numbers["credit_floors"] = floors_;
}

void Credit::load(const Archive& archive) {
  archive.read("credit_power", std::span(&power_, 1));
  archive.read("credit_offsets", offsets_);
  archive.read("credit_floors", floors_);
}

void Credit::keep(std::span<const size_t> strata) {
  for (std::vector<double>* values : {&offsets_, &floors_}) {
    const std::vector<double> all = std::exchange(*values, {});
    for (const size_t stratum : strata) values->push_back(all[stratum]);
  }
}

}  // namespace tauboltz
