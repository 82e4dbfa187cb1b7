// The two products that models are made of, shared out over a team.
#pragma once

#include "models/model.hpp"

namespace tauboltz {

// Threads take even shares of such tiles, so that each meets the same columns in every pass.
inline constexpr size_t column_tile = 32;

// A matrix of weights, read as it is stored or transposed.
struct Factor {
  const float* data;
  size_t stride;
  bool transposed = false;
};

// out = bias + states x factor, for the rows of `states` from `first` on.
void multiply(const States& states, size_t first, Factor factor, const float* bias, Reals out,
              Team& team);

// out += (the first right.rows visible states) transposed x right.
void add_outer_products(Rows& rows, ConstReals right, Reals out, Team& team);

}  // namespace tauboltz
