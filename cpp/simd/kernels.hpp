// The table of kernels that depend on the instruction set, and the choice among the tables.
#pragma once

#include "base/random.hpp"
#include "base/view.hpp"

namespace tauboltz::simd {

inline constexpr size_t most_potts_states = 256;
// Products of bits take this many at a time.
inline constexpr size_t pass_depth = 48;

// out = start + left x right, or out += left x right where start is null. An entry of the result
// does not depend on the other rows or columns in the call, to the last bit.
struct Product {
  ConstBits bits;         // The left factor, if it is bits...
  ConstReals reals;       // ...or else this.
  size_t reals_step = 1;  // Between a row's entries: not 1 where the left factor is transposed.
  const float* right = nullptr;
  size_t right_stride = 0;
  bool right_transposed = false;  // If so, it is padded to whole vectors both ways.
  const float* start = nullptr;
  Reals out;
  bool is_integer = false;  // The left factor is bits, and the rest are 32-bit integers.
};

// after = before + (to - from) x weights, for rows of bits.
struct Flips {
  const std::uint8_t *from, *to;
  const float* before;  // It may be an earlier entry's `after`.
  float* after;
};

// Pairs of rows to draw together. Both rows of a pair take their numbers from the first's stream.
struct Pairs {
  ConstReals fields;
  const size_t* firsts;
  size_t count;
  size_t gap;  // From a pair's first row to its second.
  Stream* streams;
};

// Each row's fields become base + beta (fields - base), unless there are no betas.
struct Tempering {
  const float* betas;
  const float* const* bases;
  size_t offset;  // Of the layer's fields within a base.
};

// Draws of binary units from coarse sums of their weights. A word of `sums` holds two sums of
// 16-bit weights: words 16 t to 16 t + 15 have units 32 t onwards in their low halves, and the next
// 16 units in their high ones.
struct Screening {
  static constexpr float largest_error = 1.7F;

  ConstBits given;      // The other layer's states.
  ConstReals sums;      // Each state has a row for each panel of its units.
  ConstReals spacings;  // A row for each panel.
  const float *errors, *bias;
  ConstReals weights;  // The exact ones, with a row for each unit.
  Stream* streams;
  Tempering tempering;
};

// The gradient, times `damping`, becomes scale x mean / (sqrt(square) + floor).
struct AdamStep {
  float *gradient, *means, *squares;
  size_t size;  // A multiple of the padding.
  float damping, mean_decay, square_decay, scale, floor;
};

// The common part of two coupled laws p and q is taken as this share of min(p, q). Just under 1, it
// bounds the expected tries where p and q differ only by rounding, so the tries need no cap, which
// would be a bias (Gerber and Lee 2020).
inline constexpr float common_share = 1 - 0x1p-12F;

// Each draw takes one key from its row's stream. Padding is ignored on input, and zero on output
// unless the output is a field.
struct Kernels {
  const char* name;

  void (*multiply)(const Product& product);
  void (*transpose_bits)(ConstBits in, Bits out);
  void (*transpose_reals)(ConstReals in, Reals out);  // Both are padded both ways.

  size_t (*count_flips)(const std::uint8_t* from, const std::uint8_t* to, size_t n);
  // To the columns from `left`, a multiple of the padding, up to the weights' width.
  void (*apply_flips)(const Flips* rows, size_t count, ConstReals weights, size_t left);
  // Adds the columns' sums of absolute values, and writes the rows'.
  void (*add_magnitudes)(ConstReals values, float* of_columns, double* of_rows);
  // To multiples of a power of two.
  void (*round_to_grid)(const float* values, size_t n, float spacing, float* out);

  // Rounds each unit's row of weights to the finest spacing that keeps all their sums in 16 bits,
  // and writes them as columns, packed as in a Screening. `errors` takes a bound on the error of
  // any sum.
  void (*coarsen)(ConstReals weights, float* spacings, float* errors, Reals out);
  // The same states as binary_draw would give from the exact fields.
  void (*screened_draw)(const Screening& screening, Bits out);

  // out = base + beta (fields - base), with one beta a row.
  void (*temper)(ConstReals fields, const float* betas, const float* base, Reals out);
  // out = fields + scale x vector, with one scale a row.
  void (*add_scaled)(ConstReals fields, const float* scales, const float* vector, Reals out);
  // The sum of state (plus - minus) over one row.
  double (*dot_bits)(const std::uint8_t* state, const float* plus, const float* minus, size_t n);
  double (*dot_reals)(const float* state, const float* plus, const float* minus, size_t n);
  // Each row times the vector.
  void (*dot_rows)(ConstReals rows, const float* vector, float* out);
  // total += the sum of the rows, weighted unless weights is null.
  void (*sum_bits)(ConstBits states, const float* weights, float* total);
  void (*sum_reals)(ConstReals states, const float* weights, float* total);

  void (*adam)(const AdamStep& step);

  // The `mean` kernels work in place and scale each row by its weight.
  void (*binary_draw)(ConstReals fields, Stream* streams, Bits out);
  void (*binary_couple)(const Pairs& pairs, Bits out);
  void (*binary_mean)(Reals fields, const float* weights);
  void (*binary_log_partition)(ConstReals fields, double* out);
  // How much that of one row gains as its fields are tempered by one beta and not the other.
  double (*binary_log_partition_gain)(const float* fields, const float* base, size_t n, float from,
                                      float to);

  void (*spin_draw)(ConstReals fields, Stream* streams, Reals out);
  void (*spin_couple)(const Pairs& pairs, Reals out);
  void (*spin_mean)(Reals fields, const float* weights);
  void (*spin_log_partition)(ConstReals fields, double* out);

  // Unit `state * sites + site` is one state of one site.
  void (*potts_draw)(ConstReals fields, size_t sites, Stream* streams, Bits out);
  void (*potts_mean)(Reals fields, size_t sites, const float* weights);
  void (*potts_log_partition)(ConstReals fields, size_t sites, double* out);

  // out = deviation (deviation field + noise).
  void (*gaussian_draw)(ConstReals fields, const float* deviations, Stream* streams, Reals out);
  // The sum of scale x^2 over each row.
  void (*sum_squares)(ConstReals values, const float* scales, double* out);

  void (*relu_draw)(ConstReals fields, Stream* streams, Reals out);
  void (*relu_mean)(Reals fields, const float* weights);
  void (*relu_log_partition)(ConstReals fields, double* out);
};

// Working memory of the calling thread, aligned to a cache line, until its next call.
void* scratch(size_t bytes);

// The widest table that the CPU runs, unless another was selected.
const Kernels& kernels();

// The tables that this CPU runs, narrowest first; null past the last.
const Kernels* supported(size_t index);

// Throws std::invalid_argument if this CPU does not run the named table.
void select(const char* name);

}  // namespace tauboltz::simd
