// Copies the weights both ways round, rounded so that sums of them are exact.
#include "models/sweep_weights.hpp"

#include <algorithm>
#include <cmath>

#include "simd/kernels.hpp"

namespace tauboltz {
namespace {

constexpr float widest_spacing = 0x1p-14F;
constexpr size_t band = 64;  // Rows that stay in cache between two passes.

// Runs body(index, first row, count) for each band of the weights.
template <class Body>
void for_each_band(ConstReals weights, Team& team, const Body& body) {
  team.split(divide_up(weights.rows, band), 0.1 * static_cast<double>(weights.rows * weights.width),
             [&](size_t first, size_t last) {
               for (size_t i = first; i < last; ++i) {
                 body(i, i * band, std::min(band, weights.rows - i * band));
               }
             });
}

// The finest spacing whose multiples are exact as far as any field can reach.
float grid_spacing(ConstReals weights, const float* visible_bias, const float* hidden_bias,
                   Team& team) {
  Matrix columns(divide_up(weights.rows, band), weights.width);
  std::vector<double> rows(weights.rows);
  for_each_band(weights, team, [&](size_t index, size_t first, size_t count) {
    simd::kernels().add_magnitudes(weights.slice(first, count), columns[index], &rows[first]);
  });
  simd::kernels().sum_reals(columns.view(1, columns.rows() - 1), nullptr, columns[0]);
  double largest = 1e-6;
  for (size_t i = 0; i < rows.size(); ++i) {
    largest = std::max(largest, rows[i] + std::abs(visible_bias[i]));
  }
  for (size_t j = 0; j < weights.width; ++j) {
    largest = std::max<double>(largest, columns[0][j] + std::abs(hidden_bias[j]));
  }
  // Rounding itself can add half a spacing for each term.
  const double margin = 1.01 + 0x1p-23 * static_cast<double>(std::max(weights.rows, weights.width));
  return static_cast<float>(std::exp2(std::ceil(std::log2(margin * largest)) - 24));
}

void shape(SweepWeights::Direction& direction, size_t depth, size_t width, bool on_grid) {
  if (direction.depth == 0)
    direction = {Matrix(padded(depth), width), depth, Buffer(padded(width) + row_padding)};
  direction.is_on_grid = on_grid;
}

}  // namespace

void SweepWeights::build(ConstReals weights, const float* visible_bias, const float* hidden_bias,
                         bool wants_grid, Team& team) {
  float spacing = wants_grid ? grid_spacing(weights, visible_bias, hidden_bias, team) : 0;
  // One huge parameter, such as a bias that pins a unit, must not blur all the others.
  if (!(spacing <= widest_spacing)) spacing = 0;
  shape(to_hidden, weights.rows, weights.width, spacing != 0);
  shape(to_visible, weights.width, weights.rows, spacing != 0);
  const simd::Kernels& kernels = simd::kernels();
  kernels.round_to_grid(hidden_bias, weights.width, spacing, to_hidden.bias.data());
  kernels.round_to_grid(visible_bias, weights.rows, spacing, to_visible.bias.data());
  for_each_band(weights, team, [&](size_t /*index*/, size_t first, size_t count) {
    kernels.round_to_grid(weights[first], count * weights.stride, spacing,
                          to_hidden.weights[first]);
    kernels.transpose_reals(to_hidden.weights.view(first, count),
                            {to_visible.weights[0] + first, to_visible.weights.stride()});
  });
}

}  // namespace tauboltz
