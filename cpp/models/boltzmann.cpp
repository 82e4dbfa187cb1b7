// Fields, energies and statistics of the fully visible Boltzmann machine.
#include "models/boltzmann.hpp"

#include <numeric>
#include <stdexcept>

#include "models/products.hpp"

namespace tauboltz {
namespace {

class BoltzmannPath : public Path {
 public:
  explicit BoltzmannPath(const Boltzmann& model)
      : Path(model.visible(), spaced(model.visible().width)), model_(model) {}

  void log_weight_changes(const Rows& rows, size_t count, Bases bases, const float* from,
                          const float* to, Matrix& /*scratch*/, double* out) const override {
    for (size_t row = 0; row < count; ++row) {
      out[row] = (double{to[row]} - from[row]) * model_.log_ratio(rows, row, bases[row]);
    }
  }

 private:
  const Boltzmann& model_;
};

}  // namespace

Boltzmann::Boltzmann(const std::string& kind, size_t sites)
    : Model(make_units(kind, sites, 0), sites), zeros_(spaced(sites)) {
  if (visible_->n_states != 2 || sites > size_t{1} << 17U) {
    throw std::invalid_argument("impossible Boltzmann machine");
  }
  const auto width = static_cast<double>(sites);
  traits_ = {.n_sites = sites,
             .sweep_work = 40 + 12 * width + 0.04 * width * width,
             .annealing_cost = 2,
             .sweep_nanoseconds = 40 + 12 * width + 0.04 * width * width,
             .is_bounded = true};
  add_block("couplings", sites, sites);
  bias_ = add_block("visible_bias", 0, sites);
  allocate_blocks();
  set_path(std::make_unique<BoltzmannPath>(*this));
}

void Boltzmann::add_couplings(size_t site, float scale, size_t first, float* fields) const {
  const float* couplings = &parameters[site * stride()];
  const size_t end = padded(visible_->width);
  for (size_t i = first; i < end; ++i) fields[i] += scale * couplings[i];
}

void Boltzmann::compute_fields(Rows& rows, size_t first, size_t count, Team& team) const {
  multiply(rows.visible, first, {parameters.data(), stride()}, &parameters[bias_],
           rows.fields.view(first, count), team);
}

void Boltzmann::change(Rows& rows, size_t row, size_t site, float value, Team& /*team*/) const {
  add_couplings(site, value - rows.visible.get(row, site), 0, rows.fields[row]);
  rows.visible.set(row, site, value);
}

// s J s / 2 + b s is the mean of s (b + J s) and s b.
double Boltzmann::log_ratio(const Rows& rows, size_t row, const float* base) const {
  const double with_couplings = dot(rows.visible, row, rows.fields[row], base);
  return (with_couplings + dot(rows.visible, row, &parameters[bias_], base)) / 2;
}

void Boltzmann::log_weights(const Rows& rows, size_t count, double* out) const {
  for (size_t row = 0; row < count; ++row) out[row] = log_ratio(rows, row, zeros_.data());
}

void Boltzmann::add_statistics(Rows& rows, size_t count, const float* weights, float* gradient,
                               Team& team) const {
  const size_t width = visible_->width;
  const Reals weighted = rows.fields.view(0, count);
  for (size_t row = 0; row < count; ++row) {
    for (size_t i = 0; i < width; ++i) weighted[row][i] = weights[row] * rows.visible.get(row, i);
  }
  add_rows(rows.visible, 0, count, weights, gradient + bias_);
  add_outer_products(rows, weighted, {gradient, stride(), width, width}, team);
  for (size_t i = 0; i < width; ++i) gradient[i * stride() + i] = 0;
}

void Boltzmann::pull(States& directions, Team& team) const {
  const States given = directions;
  multiply(given, 0, {parameters.data(), stride()}, zeros_.data(),
           directions.reals(0, given.rows()), team);
}

// With the means m taken off the units, the couplings stay and the biases become b + J m.
void Boltzmann::centre(float* gradient, Team& /*team*/) const {
  const float* bias = gradient + bias_;
  const size_t width = visible_->width;
  for (size_t i = 0; i < width; ++i) {
    float* row = gradient + i * stride();
    const float own_mean = means[i], own_bias = bias[i];
    for (size_t j = 0; j < width; ++j) row[j] -= own_mean * bias[j] + own_bias * means[j];
    row[i] = 0;
  }
}

void Boltzmann::uncentre(float* step, Team& /*team*/) const {
  for (size_t i = 0; i < visible_->width; ++i) {
    const float* row = step + i * stride();
    step[bias_ + i] -= std::transform_reduce(row, row + visible_->width, means.data(), 0.0F);
  }
}

// Rounding may treat the two halves differently.
void Boltzmann::project() {
  const size_t step = stride();
  for (size_t i = 0; i < visible_->width; ++i) {
    for (size_t j = 0; j < i; ++j) parameters[i * step + j] = parameters[j * step + i];
  }
}

}  // namespace tauboltz
