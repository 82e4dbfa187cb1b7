// Rows of data as the caller holds them, and their way into a model's own coding.
#pragma once

#include "models/model.hpp"

namespace tauboltz {

struct Table {
  ConstBits packed;       // Zeros and ones, eight to a byte...
  ConstReals values;      // ...or else one value a site.
  bool is_soft = false;   // Binary sites hold probabilities.
  bool binarize = false;  // Those probabilities are to be drawn from, not used as means.
  bool has_gaps = false;  // NaN marks a site that was not observed.

  size_t size() const { return packed.data != nullptr ? packed.rows : values.rows; }
  bool has_gap(size_t row) const;
  // Throws std::invalid_argument unless the rows fit the model.
  void check(const Model& model) const;
  Coding coding(const Model& model) const {
    return is_soft && !binarize ? Coding::reals : model.visible().coding;
  }

  // Writes row `from` to row `to`. Gaps get draws from the base, and probabilities are drawn from
  // where the states are bits.
  void read(const Model& model, size_t from, States& states, size_t to, Stream stream) const;
  // Fills `rows`, fields too, with `count` rows from `first`. Row r draws from child r.
  void load(const Model& model, size_t first, size_t count, Rows& rows, Stream stream,
            Team& team) const;
};

// Sets row `to` of bits by drawing each unit with its probability.
void draw_bits(const float* probabilities, States& states, size_t to, Stream stream);

// Writes the sites of a row as values.
void decode(const Units& units, const States& states, size_t row, float* values);

}  // namespace tauboltz
