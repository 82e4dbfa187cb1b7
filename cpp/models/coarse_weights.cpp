// Rounds the weights, and shares the coarse product and the draws out over a team.
#include "models/coarse_weights.hpp"

#include <cmath>

#include "simd/kernels.hpp"

namespace tauboltz {
namespace {

constexpr size_t stripe = 32, panel_depth = 320;

}  // namespace

template <class Body>
void CoarseWeights::for_each_part(double nanoseconds, Team& team, const Body& body) const {
  const size_t stripes = divide_up(weights_.rows, stripe), panels = spacings_.rows();
  const size_t steps = divide_up(weights_.width, simd::pass_depth);
  team.split(panels * stripes, nanoseconds, [&](size_t first, size_t last) {
    while (first < last) {
      const size_t panel = first / stripes, end = std::min(last, (panel + 1) * stripes);
      const size_t from = steps * panel / panels * simd::pass_depth,
                   to = steps * (panel + 1) / panels * simd::pass_depth;
      body(Part{panel, from, std::min(to, weights_.width) - from, first % stripes, end - first});
      first = end;
    }
  });
}

void CoarseWeights::build(ConstReals weights, const float* bias, Team& team) {
  // A shallow product costs little beside its draws, and exact fields cost too much beyond the
  // caches.
  is_useful_ = weights.width >= 128 && weights.rows >= 64 &&
               weights.rows * weights.width <= size_t{1} << 22U;
  if (!is_useful_) return;
  weights_ = weights;
  bias_ = bias;
  if (packed_.rows() == 0) {
    const size_t units = divide_up(weights.rows, stripe) * stripe;
    packed_ = Matrix(padded(weights.width), units / 2);
    spacings_ = errors_ = Matrix(divide_up(weights.width, panel_depth), units);
    zeros_.resize(packed_.width());
  }
  for_each_part(0.2 * static_cast<double>(weights.rows * weights.width), team, [&](Part part) {
    const size_t unit = part.first_stripe * stripe;
    const size_t count = std::min(part.n_stripes * stripe, weights.rows - unit);
    simd::kernels().coarsen({weights[unit] + part.first_input, weights.stride, count, part.depth},
                            spacings_[part.panel] + unit, errors_[part.panel] + unit,
                            {packed_[part.first_input] + unit / 2, packed_.stride()});
  });
  total_errors();
}

// Besides the rounding to 16 bits, a bound allows for that of single precision. A panel's sums
// reach 2^15 spacings, so each of the exact field's additions errs by at most 2^-9 of all the
// spacings.
void CoarseWeights::total_errors() {
  const size_t units = weights_.rows, additions = weights_.width / 8 + 2 * spacings_.rows() + 8;
  const float slack = 1.5F + static_cast<float>(additions) / 512;
  const float least = 2e-5F + 1e-5F * static_cast<float>(spacings_.rows());
  float* totals = errors_[0];
  for (size_t panel = 0; panel < spacings_.rows(); ++panel) {
    const float *errors = errors_[panel], *spacings = spacings_[panel];
    for (size_t unit = 0; unit < units; ++unit) {
      totals[unit] = (panel == 0 ? least : totals[unit]) + errors[unit] + slack * spacings[unit];
    }
  }
  // A few draws in a hundred are then in doubt.
  float total = 0;
  for (const float error : std::span(totals, units))
    total += error < simd::Screening::largest_error ? error : INFINITY;
  is_useful_ = total < 0.12F * static_cast<float>(units);
}

void CoarseWeights::draw(const States& given, size_t count, Stream* streams, Matrix& scratch,
                         States& out, Team& team, simd::Tempering tempering) const {
  const size_t panels = spacings_.rows();
  if (scratch.width() < packed_.width()) scratch = Matrix(0, packed_.width());
  scratch.resize(count * panels);
  const auto draws = static_cast<double>(count * weights_.rows);
  for_each_part(0.004 * draws * static_cast<double>(weights_.width), team, [&](Part part) {
    const size_t column = part.first_stripe * stripe / 2;
    simd::kernels().multiply(
        {.bits = {given.bytes(0) + part.first_input / 8, given.row_bytes(), count, part.depth},
         .right = packed_[part.first_input] + column,
         .right_stride = packed_.stride(),
         .start = zeros_.data(),
         .out = {scratch[part.panel] + column, panels * scratch.stride(), count,
                 part.n_stripes * stripe / 2},
         .is_integer = true});
  });
  team.split(count, 0.6 * draws, [&](size_t a, size_t b) {
    const auto [betas, bases, offset] = tempering;
    const auto part = betas != nullptr ? simd::Tempering{betas + a, bases + a, offset} : tempering;
    simd::kernels().screened_draw(
        {given.bits(a, b - a), scratch.view(a * panels, (b - a) * panels),
         spacings_.view(0, panels), errors_[0], bias_, weights_, streams + a, part},
        out.bits(a, b - a));
  });
}

}  // namespace tauboltz
