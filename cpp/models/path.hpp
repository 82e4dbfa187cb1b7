// The path p^beta base^(1 - beta) from a base of independent units to a model. Tempering and
// annealing follow it.
#pragma once

#include "base/team.hpp"
#include "models/rows.hpp"
#include "units/units.hpp"

namespace tauboltz {

// The base of each row of a block.
struct Bases {
  const float* common = nullptr;
  const float* const* each = nullptr;  // If not null, it overrides the common one.

  const float* operator[](size_t row) const { return each != nullptr ? each[row] : common; }
  Bases from(size_t row) const { return {common, each != nullptr ? each + row : nullptr}; }
};

// out = base + beta (fields - base), for the layer whose fields start at `offset` in a base.
void temper(ConstReals fields, const float* betas, Bases bases, size_t offset, Reals out);

// A base is an array that starts with the visible fields. What follows is the path's own.
class Path {
 public:
  Path(const Units& visible, size_t base_size) : base_size(base_size), visible_(visible) {}
  virtual ~Path() = default;

  const size_t base_size;

  virtual void draw(const float* base, States& states, size_t row, Stream& stream) const;
  // At beta 0, over the states that agree with a clamp, if there is one.
  virtual double log_partition(const float* base, const float* clamp) const;
  // How much each row's log weight gains as its beta goes from one value to another.
  virtual void log_weight_changes(const Rows& rows, size_t count, Bases bases, const float* from,
                                  const float* to, Matrix& scratch, double* out) const = 0;
  // Sets the base whose units have about these means, which are laid out as a base is and are
  // averages over `n_rows` rows. Each discrete site is uniform with the chance `scrambled`.
  virtual void fit(const float* means, size_t n_rows, float scrambled, float* base) const;

 protected:
  static void fit_layer(const Units& units, const float* means, size_t n_rows, float scrambled,
                        float* fields);

  const Units& visible_;
};

}  // namespace tauboltz
