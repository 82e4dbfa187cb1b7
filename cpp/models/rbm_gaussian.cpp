// Closed forms for an RBM whose layers are both continuous.
#include <Eigen/Cholesky>
#include <cmath>
#include <numbers>

#include "models/rbm.hpp"

namespace tauboltz {

// With Gaussian hidden units, v has precision diag(precisions) - W W' and field b + W c.
struct Rbm::Marginal {
  Eigen::LLT<Eigen::MatrixXd> precision;
  Eigen::VectorXd field;
};

Rbm::Marginal Rbm::gaussian_marginal() const {
  const auto rows = static_cast<Eigen::Index>(visible_->width);
  const auto width = static_cast<Eigen::Index>(hidden_->width);
  const auto block = [&](size_t offset, Eigen::Index size) -> Eigen::VectorXd {
    return Eigen::Map<const Eigen::VectorXf>(&parameters[offset], size).cast<double>();
  };
  const Eigen::MatrixXd transposed =
      Eigen::Map<const Eigen::MatrixXf>(parameters.data(), static_cast<Eigen::Index>(stride()),
                                        rows)
          .topRows(width)
          .cast<double>();
  Eigen::MatrixXd precision = -transposed.transpose() * transposed;
  precision.diagonal() += block(log_precision_, rows).array().exp().matrix();
  return {precision.llt(),
          block(visible_bias_, rows) + transposed.transpose() * block(hidden_bias_, width)};
}

bool Rbm::is_gaussian() const {
  return visible_->learns_precision() && layers_[1].kind == "unit_gaussian";
}

// With v summed out, the hidden units have the energy h' (I - G) h / 2, where G = W' W /
// precisions. Rectified units are never negative, so it is also enough that I - max(G, 0) be
// positive definite. For them, neither condition is necessary.
bool Rbm::is_normalisable() const {
  if (!visible_->learns_precision() || hidden_->n_states != 0) return true;
  if (gaussian_marginal().precision.info() == Eigen::Success) return true;
  if (is_gaussian()) return false;
  const auto width = static_cast<Eigen::Index>(hidden_->width);
  Eigen::MatrixXd scaled(width, static_cast<Eigen::Index>(visible_->width));
  for (size_t i = 0; i < visible_->width; ++i) {
    scaled.col(static_cast<Eigen::Index>(i)) =
        Eigen::Map<const Eigen::VectorXf>(&parameters[i * stride()], width).cast<double>() *
        std::exp(-0.5 * parameters[log_precision_ + i]);
  }
  const Eigen::MatrixXd overlaps = scaled * scaled.transpose();
  const Eigen::MatrixXd bound = Eigen::MatrixXd::Identity(width, width) - overlaps.cwiseMax(0);
  return bound.llt().info() == Eigen::Success;
}

Rows Rbm::sigma_points(Team& team) const {
  const Marginal marginal = gaussian_marginal();
  const Eigen::Index size = marginal.field.size();
  const Eigen::VectorXd mean = marginal.precision.solve(marginal.field);
  const Eigen::MatrixXd spread = marginal.precision.matrixU().solve(
      Eigen::MatrixXd(Eigen::MatrixXd::Identity(size, size) * std::sqrt(size)));
  Rows rows = make_rows();
  rows.resize(2 * visible_->width);
  for (Eigen::Index i = 0; i < 2 * size; ++i) {
    Eigen::Map<Eigen::VectorXf>(rows.visible.values(static_cast<size_t>(i)), size) =
        (mean + (i < size ? 1.0 : -1.0) * spread.col(i % size)).cast<float>();
  }
  compute_fields(rows, 0, rows.size(), team);
  return rows;
}

double Rbm::gaussian_log_partition() const {
  const Marginal marginal = gaussian_marginal();
  double total = 0;
  hidden_->log_partition({&parameters[hidden_bias_], 0, 1, hidden_->width}, &total);
  return total + marginal.field.dot(marginal.precision.solve(marginal.field)) / 2 +
         static_cast<double>(visible_->width) * std::log(2 * std::numbers::pi) / 2 -
         marginal.precision.matrixLLT().diagonal().array().log().sum();
}

}  // namespace tauboltz
