// A layer's weights in 16 bits, which draw its binary units exactly in about half the time.
#pragma once

#include "base/random.hpp"
#include "base/states.hpp"
#include "base/team.hpp"
#include "simd/kernels.hpp"

namespace tauboltz {

// The other layer is cut into panels, each with its own spacing. That keeps the rounding fine
// however deep the product is, and lets each thread keep to the weights that are in its cache.
class CoarseWeights {
 public:
  // The weights have a row for each unit to be drawn. They and the bias are read again by `draw`.
  void build(ConstReals weights, const float* bias, Team& team);
  void forget() { is_useful_ = false; }
  // False if so many draws would be in doubt that exact fields are cheaper.
  bool is_useful() const { return is_useful_; }

  // Draws the first `count` rows of `out`, given those of the other layer.
  void draw(const States& given, size_t count, Stream* streams, Matrix& scratch, States& out,
            Team& team, simd::Tempering tempering) const;

 private:
  // Some stripes of 32 units, and one panel of their weights.
  struct Part {
    size_t panel, first_input, depth, first_stripe, n_stripes;
  };

  template <class Body>
  void for_each_part(double nanoseconds, Team& team, const Body& body) const;
  void total_errors();

  ConstReals weights_;
  const float* bias_ = nullptr;
  Matrix packed_;
  Matrix spacings_, errors_;  // A row for each panel. The first row of errors ends as their total.
  Buffer zeros_;
  bool is_useful_ = false;
};

}  // namespace tauboltz
