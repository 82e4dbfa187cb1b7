// Two thin products take a step's parts along the axes, and put less of them back.
#include "train/damping.hpp"

#include <stdexcept>

#include "models/products.hpp"

namespace tauboltz {

Damping::Damping(const Model& model, ConstReals axes, std::span<const float> factors)
    : axes_(Coding::reals, axes.rows, axes.width),
      cuts_(Coding::reals, axes.width, axes.rows),
      along_(padded(axes.rows), model.blocks().front().width),
      zeros_(spaced(along_.width())) {
  if (axes.rows != factors.size() || axes.width != model.blocks().front().rows) {
    throw std::invalid_argument("the axes do not fit the model");
  }
  for (size_t axis = 0; axis < axes.rows; ++axis) {
    for (size_t unit = 0; unit < axes.width; ++unit) {
      axes_.values(axis)[unit] = axes[axis][unit];
      cuts_.values(unit)[axis] = (factors[axis] - 1) * axes[axis][unit];
    }
  }
}

void Damping::apply(const Model& model, float* step, Team& team) {
  const size_t rank = axes_.rows();
  if (rank == 0) return;
  const Model::Block& weights = model.blocks()[0];
  multiply(axes_, 0, {step, weights.stride}, zeros_.data(), along_.view(0, rank), team);
  multiply(cuts_, 0, {along_[0], along_.stride()}, nullptr,
           {step, weights.stride, weights.rows, weights.width}, team);

  float* bias = step + model.blocks()[1].offset;
  Buffer along(spaced(rank)), change(weights.rows);
  simd::kernels().dot_rows(axes_.reals(0, rank), bias, along.data());
  simd::kernels().dot_rows(cuts_.reals(0, weights.rows), along.data(), change.data());
  for (size_t unit = 0; unit < weights.rows; ++unit) bias[unit] += change[unit];
}

}  // namespace tauboltz
