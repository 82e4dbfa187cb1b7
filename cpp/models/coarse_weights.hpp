// A layer's weights in 16 bits, which draw its binary units exactly in about half the time.
#pragma once

#include "base/random.hpp"
#include "base/states.hpp"
#include "base/team.hpp"

namespace tauboltz {

class CoarseWeights {
 public:
  // The weights have a row for each unit to be drawn. They and the bias are read again by `draw`.
  void build(ConstReals weights, const float* bias, Team& team);
  void forget() { is_useful_ = false; }
  // False if so many draws would be in doubt that exact fields are cheaper.
  bool is_useful() const { return is_useful_; }

  // Draws the first room.rows rows of `out` given those of the other layer. `room` is as wide as
  // `out`.
  void draw(const States& given, Stream* streams, Reals room, States& out, Team& team) const;

 private:
  ConstReals weights_;
  const float* bias_ = nullptr;
  Matrix packed_;
  Buffer spacings_, errors_, zeros_;
  bool is_useful_ = false;
};

}  // namespace tauboltz
