// Visible states, each with whatever the model computes from it: for an RBM, the hidden fields.
#pragma once

#include "base/states.hpp"

namespace tauboltz {

struct Rows {
  States visible;
  Matrix fields;
  States transposed;  // Scratch space of the gradient product.

  size_t size() const { return visible.rows(); }
  void resize(size_t rows) {
    visible.resize(rows);
    fields.resize(rows);
  }
  void copy(size_t to, const Rows& source, size_t from, size_t count = 1) {
    visible.copy(to, source.visible, from, count);
    fields.copy(to, source.fields, from, count);
  }
  // Takes runs of `run` rows in this order, and puts them from row `to` on.
  void gather(size_t to, const Rows& source, std::span<const size_t> order, size_t run = 1) {
    tauboltz::gather(visible.values(to), source.visible.values(0), run * visible.stride(), order);
    tauboltz::gather(fields[to], source.fields[0], run * fields.stride(), order);
  }
  void swap(size_t a, size_t b, size_t count = 1) {
    visible.swap(a, b, count);
    std::swap_ranges(fields[a], fields[a + count], fields[b]);
  }
};

}  // namespace tauboltz
