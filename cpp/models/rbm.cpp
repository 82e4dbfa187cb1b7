// Fields, free energies and statistics of the restricted Boltzmann machine.
#include "models/rbm.hpp"

#include <Eigen/Core>
#include <cmath>
#include <stdexcept>

#include "models/products.hpp"
#include "simd/kernels.hpp"

namespace tauboltz {
namespace {

auto vector(float* data, size_t size) {
  return Eigen::Map<Eigen::VectorXf>(data, static_cast<Eigen::Index>(size));
}
auto vector(const float* data, size_t size) {
  return Eigen::Map<const Eigen::VectorXf>(data, static_cast<Eigen::Index>(size));
}

Traits traits_of(const Units& visible, const Units& hidden) {
  const auto rows = static_cast<double>(visible.width), width = static_cast<double>(hidden.width);
  const double sweep_work = 60 + 0.7 * (rows + width) + 0.015 * rows * width;
  const double scan_work = hidden.n_states == 2 ? width * (35 + 0.45 * rows) : 0;
  const bool has_reals = visible.coding == Coding::reals || hidden.coding == Coding::reals;
  return {.n_sites = visible.sites + hidden.sites,
          .sweep_work = sweep_work,
          .annealing_cost = has_reals ? 3 : 1.5,
          .sweep_nanoseconds = 60 + 0.7 * (rows + width) + 0.015 * rows * width,
          .scan_sweeps = static_cast<size_t>(std::ceil(scan_work / sweep_work)),
          .is_bounded = visible.n_states != 0 && hidden.n_states != 0,
          .tolerates_stale_fields = true};
}

}  // namespace

Rbm::Rbm(const Layer& visible, const Layer& hidden)
    : Model(make_units(visible.kind, visible.sites, visible.n_states),
            hidden.sites * (hidden.kind == "potts" ? hidden.n_states : 1)),
      layers_{visible, hidden},
      hidden_(make_units(hidden.kind, hidden.sites, hidden.n_states)),
      zeros_(spaced(std::max(visible_->width, hidden_->width))) {
  if (visible_->width > (size_t{1} << 34U) / hidden_->width ||
      (visible_->learns_precision() && hidden_->learns_precision())) {
    throw std::invalid_argument("impossible pair of layers");
  }
  traits_ = traits_of(*visible_, *hidden_);
  add_block("weights", visible_->width, hidden_->width);
  visible_bias_ = add_block("visible_bias", 0, visible_->width);
  hidden_bias_ = add_block("hidden_bias", 0, hidden_->width);
  if (visible_->learns_precision())
    log_precision_ = add_block("visible_log_precision", 0, visible_->width);
  if (hidden_->learns_precision())
    log_precision_ = add_block("hidden_log_precision", 0, hidden_->width);
  allocate_blocks();
  set_path(make_path(*this));
}

void Rbm::prepare() {
  if (visible_->learns_precision()) visible_->set_log_precisions(&parameters[log_precision_]);
  if (hidden_->learns_precision()) hidden_->set_log_precisions(&parameters[log_precision_]);
  has_sweep_weights_ = false;
}

void Rbm::expect(Sweeps sweeps, Team& team) {
  const ConstReals weights{parameters.data(), stride(), visible_->width, hidden_->width};
  const bool has_bits = visible_->coding == Coding::bits && hidden_->coding == Coding::bits;
  if (sweeps.are_many && !has_sweep_weights_) {
    // Tracking flips does not pay where a whole product is a few dozen instructions.
    const bool tracks_flips = has_bits && weights.rows * weights.width > 1024;
    sweep_weights_.build(weights, &parameters[visible_bias_], &parameters[hidden_bias_],
                         tracks_flips, team);
    has_sweep_weights_ = true;
  }
  coarse_to_hidden_.forget();
  coarse_to_visible_.forget();
  const auto& [up, down] = sweep_weights_;
  // In a long run each crew chooses whether to screen, which only on the grid changes no draw.
  if (!sweeps.may_screen || !has_bits || (sweeps.are_many && !up.is_on_grid)) return;
  if (sweeps.are_many && hidden_->is_binary()) {
    coarse_to_hidden_.build(down.weights.view(0, down.depth), up.bias.data(), team);
  }
  if (sweeps.are_many && visible_->is_binary()) {
    coarse_to_visible_.build(up.weights.view(0, up.depth), down.bias.data(), team);
  } else if (visible_->is_binary()) {
    coarse_to_visible_.build(weights, &parameters[visible_bias_], team);
  }
}

void Rbm::compute_fields(Rows& rows, size_t first, size_t count, Team& team) const {
  multiply(rows.visible, first, {parameters.data(), stride()}, &parameters[hidden_bias_],
           rows.fields.view(first, count), team);
}

void Rbm::compute_visible_fields(const States& hidden, Reals out, Team& team) const {
  multiply(hidden, 0, {parameters.data(), stride(), true}, &parameters[visible_bias_], out, team);
}

void Rbm::change(Rows& rows, size_t row, size_t site, float value, Team& /*team*/) const {
  const auto add_site = [&](float sign) {
    for (size_t unit = site; unit < visible_->width; unit += visible_->sites) {
      const float state = rows.visible.get(row, unit);
      if (state == 0) continue;
      vector(rows.fields[row], hidden_->width) +=
          sign * state * vector(&parameters[unit * stride()], hidden_->width);
    }
  };
  add_site(-1);
  visible_->set(rows.visible, row, site, value);
  add_site(1);
}

void Rbm::log_weights(const Rows& rows, size_t count, double* out) const {
  hidden_->log_partition(rows.fields.view(0, count), out);
  for (size_t row = 0; row < count; ++row) {
    out[row] += dot(rows.visible, row, &parameters[visible_bias_], zeros_.data());
  }
  visible_->add_log_measure(rows.visible.reals(0, count), out);
}

void Rbm::add_statistics(Rows& rows, size_t count, const float* weights, float* gradient,
                         Team& team) const {
  const Reals fields = rows.fields.view(0, count);
  if (visible_->learns_precision()) {
    visible_->add_precision_gradient(rows.visible.reals(0, count), false, weights,
                                     gradient + log_precision_);
  }
  if (hidden_->learns_precision())
    hidden_->add_precision_gradient(fields, true, weights, gradient + log_precision_);
  // Binary units can be taken a few columns at a time, as the products take them.
  const size_t tile = hidden_->is_binary() ? column_tile : fields.width;
  team.split(divide_up(fields.width, tile), 0.5 * static_cast<double>(count * fields.width),
             [&](size_t a, size_t b) {
               const size_t left = a * tile, width = std::min(b * tile, fields.width) - left;
               const Reals part{fields.data + left, fields.stride, count, width};
               hidden_->mean(part, weights);
               simd::kernels().sum_reals(part, nullptr, gradient + hidden_bias_ + left);
             });
  add_rows(rows.visible, 0, count, weights, gradient + visible_bias_);
  add_outer_products(rows, fields, {gradient, stride(), visible_->width, fields.width}, team);
}

void Rbm::add_means(Rows& rows, size_t first, size_t count, const float* weights,
                    float* total) const {
  Model::add_means(rows, first, count, weights, total);
  const Reals fields = rows.fields.view(first, count);
  hidden_->mean(fields, weights);
  simd::kernels().sum_reals(fields, nullptr, total + hidden_offset());
}

bool Rbm::reconstruct(States& profiles, Team& team) const {
  const size_t count = profiles.rows();
  States hidden(Coding::reals, count, hidden_->width);
  for (size_t row = 0; row < count; ++row) {
    std::copy_n(profiles.values(row) + hidden_offset(), hidden_->width, hidden.values(row));
  }
  Matrix visible(count, visible_->width);
  compute_visible_fields(hidden, visible.view(0, count), team);
  visible_->mean(visible.view(0, count), std::vector<float>(count, 1).data());
  for (size_t row = 0; row < count; ++row) {
    std::copy_n(visible[row], visible_->width, profiles.values(row));
  }
  return true;
}

void Rbm::pull(States& directions, Team& team) const {
  const size_t count = directions.rows();
  States hidden(Coding::reals, count, hidden_->width);
  multiply(directions, 0, {parameters.data(), stride()}, zeros_.data(), hidden.reals(0, count),
           team);
  multiply(hidden, 0, {parameters.data(), stride(), true}, zeros_.data(),
           directions.reals(0, count), team);
}

std::vector<std::span<float>> Rbm::fitted() {
  const std::span fields(base), centres(means);
  const size_t offset = hidden_offset();
  return {fields.first(offset), centres.first(offset), fields.subspan(offset),
          centres.subspan(offset)};
}

// With the means m and l taken off the two layers, the weights stay and the biases become
// b + W l and c + m W (Melchior, Fischer and Wiskott 2016). A Gaussian unit's precision moves with
// its conditional means held (Cho, Ilin and Raiko 2011), and its weights move in proportion to
// 1 / deviation.
void Rbm::centre(float* gradient, Team& team) const {
  const size_t width = hidden_->width;
  for (size_t i = 0; holds_means() && i < visible_->width; ++i) {
    auto row = vector(gradient + i * stride(), width);
    float& bias = gradient[visible_bias_ + i];
    gradient[log_precision_ + i] +=
        row.dot(vector(&parameters[i * stride()], width)) + bias * parameters[visible_bias_ + i];
  }
  Matrix minus(2, width);
  vector(minus[0], width) = -vector(gradient + hidden_bias_, width);
  vector(minus[1], width) = -vector(hidden_means(), width);
  const size_t block = 4096 / stride() + 1;  // Rows that stay in the first-level cache.
  const double nanoseconds = 0.2 * static_cast<double>(parameters.size());
  team.split(visible_->width, nanoseconds, [&](size_t first, size_t last) {
    for (; first < last; first += block) {
      const Reals rows{gradient + first * stride(), stride(), std::min(block, last - first), width};
      simd::kernels().add_scaled(rows, visible_means() + first, minus[0], rows);
      simd::kernels().add_scaled(rows, gradient + visible_bias_ + first, minus[1], rows);
    }
  });
}

void Rbm::uncentre(float* step, Team& /*team*/) const {
  const size_t count = visible_->width, width = hidden_->width;
  const Reals rows{step, stride(), count, width};
  Buffer shifts(count);
  simd::kernels().dot_rows(rows, hidden_means(), shifts.data());
  vector(step + visible_bias_, count) -= vector(shifts.data(), count);
  for (size_t i = 0; holds_means() && i < count; ++i) {
    const float scale = std::exp(parameters[log_precision_ + i] / 2),
                growth = std::expm1(step[log_precision_ + i]);
    step[visible_bias_ + i] =
        scale * step[visible_bias_ + i] + growth * parameters[visible_bias_ + i];
    auto row = vector(rows[i], width);
    row = scale * row + growth * vector(&parameters[i * stride()], width);
  }
  vector(shifts.data(), count) = -vector(visible_means(), count);
  simd::kernels().sum_reals(rows, shifts.data(), step + hidden_bias_);
}

// The biases make up for the weights at the units' means, or the means would drift at each step.
void Rbm::shrink(float share) {
  const size_t width = hidden_->width;
  for (size_t i = 0; i < visible_->width; ++i) {
    auto row = vector(&parameters[i * stride()], width);
    parameters[visible_bias_ + i] += share * row.dot(vector(hidden_means(), width));
    vector(&parameters[hidden_bias_], width) += share * visible_means()[i] * row;
    row *= 1 - share;
  }
}

// The precision of a constant column would grow without end.
void Rbm::project() {
  constexpr float most = 9;
  for (size_t i = 0; visible_->learns_precision() && i < visible_->width; ++i) {
    float& log_precision = parameters[log_precision_ + i];
    if (log_precision <= most) continue;
    const float shrink = std::exp(most - log_precision);
    vector(&parameters[i * stride()], hidden_->width) *= shrink;
    parameters[visible_bias_ + i] *= shrink;
    log_precision = most;
  }
}

std::unique_ptr<Rbm> Rbm::exchanged() const {
  auto other = std::make_unique<Rbm>(layers_[1], layers_[0]);
  other->add_exchanged(*this, parameters.data(), other->parameters.data());
  other->prepare();
  return other;
}

void Rbm::add_exchanged(const Rbm& other, const float* from, float* to) const {
  const size_t rows = visible_->width, width = hidden_->width;
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < width; ++j) to[i * stride() + j] += from[j * other.stride() + i];
  }
  vector(to + visible_bias_, rows) += vector(from + other.hidden_bias_, rows);
  vector(to + hidden_bias_, width) += vector(from + other.visible_bias_, width);
  if (log_precision_ == 0) return;
  const size_t n_precisions = blocks().back().width;
  vector(to + log_precision_, n_precisions) += vector(from + other.log_precision_, n_precisions);
}

}  // namespace tauboltz
