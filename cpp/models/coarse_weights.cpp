// Rounds the weights, and shares the coarse product and the draws out over a team.
#include "models/coarse_weights.hpp"

#include <numeric>

#include "models/products.hpp"
#include "simd/kernels.hpp"

namespace tauboltz {

void CoarseWeights::build(ConstReals weights, const float* bias, Team& team) {
  const size_t depth = weights.width, stripes = divide_up(weights.rows, 32);
  // Shallow products cost little beside their draws, and deep ones round too coarsely.
  is_useful_ = depth >= 128 && depth <= 2048 && weights.rows >= 64;
  if (!is_useful_) return;
  weights_ = weights;
  bias_ = bias;
  if (packed_.rows() == 0) {
    packed_ = Matrix(padded(depth), 16 * stripes);
    spacings_.resize(32 * stripes);
    errors_.resize(32 * stripes);
    zeros_.resize(packed_.width());
  }
  team.split(stripes, 0.15 * static_cast<double>(weights.rows * depth), [&](size_t a, size_t b) {
    simd::kernels().coarsen(weights.slice(32 * a, std::min(32 * b, weights.rows) - 32 * a),
                            &spacings_[32 * a], &errors_[32 * a],
                            {packed_[0] + 16 * a, packed_.stride()});
  });
  // A few draws in a hundred are then in doubt. The kernel needs every error below 1.7.
  const float total = std::reduce(errors_.begin(), errors_.end());
  is_useful_ = total < 0.12F * static_cast<float>(weights.rows) && std::ranges::max(errors_) < 1.5F;
}

void CoarseWeights::draw(const States& given, Stream* streams, Reals room, States& out,
                         Team& team) const {
  const Reals sums{room.data, room.stride, room.rows, packed_.width()};
  multiply(given, 0, {.data = packed_[0], .stride = packed_.stride(), .is_integer = true},
           zeros_.data(), sums, team);
  team.split(room.rows, 0.5 * static_cast<double>(room.rows * room.width), [&](size_t a, size_t b) {
    simd::kernels().screened_draw({given.bits(a, b - a), sums.slice(a, b - a), spacings_.data(),
                                   errors_.data(), bias_, weights_, streams + a},
                                  out.bits(a, b - a));
  });
}

}  // namespace tauboltz
