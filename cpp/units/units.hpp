// A layer of independent units, each with density proportional to measure(x) exp(field x).
#pragma once

#include <memory>
#include <string>

#include "base/random.hpp"
#include "base/states.hpp"
#include "simd/kernels.hpp"

namespace tauboltz {

// A site is one column of the data. It is one unit, except in a Potts layer, where it is one unit
// for each state: unit `state * sites + site`.
class Units {
 public:
  Units(size_t sites, size_t width, Coding coding, size_t n_states)
      : sites(sites), width(width), coding(coding), n_states(n_states) {}
  virtual ~Units() = default;

  const size_t sites, width;
  const Coding coding;
  const size_t n_states;  // Of one site; zero if continuous.
  bool is_binary() const { return coding == Coding::bits && width == sites; }

  // Row r of the fields is drawn with streams[r] into row first + r.
  virtual void draw(ConstReals fields, Stream* streams, States& out, size_t first) const = 0;
  // Each row of a pair has exactly its own law, and the two are equal as often as those laws allow,
  // less one part in 4,096 if the fields differ. Row r of the fields is drawn into row r.
  virtual void draw_coupled(const simd::Pairs& pairs, States& out) const;
  virtual void log_partition(ConstReals fields, double* out) const = 0;
  // Replaces the fields by the means times each row's weight.
  virtual void mean(Reals fields, const float* weights) const = 0;
  // Fields that give about these means, which are averages over `n_rows` rows.
  virtual void fields_for_means(const float* means, size_t n_rows, float* fields) const = 0;

  virtual float get(const States& states, size_t row, size_t site) const {
    return states.get(row, site);
  }
  virtual void set(States& states, size_t row, size_t site, float value) const {
    states.set(row, site, value);
  }
  // Sets a whole row; sites whose value is NaN are left for the caller to set.
  virtual void encode(States& states, size_t row, const float* values) const {
    overwrite(states, row, values);
  }
  virtual float value_of_state(size_t state) const { return static_cast<float>(state); }

  // The measure, and its own parameters (one a unit) where it has any.
  virtual void add_log_measure(ConstReals /*states*/, double* /*out*/) const {}
  virtual bool learns_precision() const { return false; }
  virtual void set_log_precisions(const float* /*log_precisions*/) {}
  // Adds the weighted gradient of the log measure, at states or averaged under fields.
  virtual void add_precision_gradient(ConstReals /*values*/, bool /*are_fields*/,
                                      const float* /*weights*/, float* /*gradient*/) const {}

  virtual double site_log_probability(const float* fields, size_t site, float value) const;

  // Sets the sites of a row from values, skipping NaN.
  void overwrite(States& states, size_t row, const float* values) const;
};

// Throws std::invalid_argument for an unknown kind. Only Potts units use `n_states`.
std::unique_ptr<Units> make_units(const std::string& kind, size_t sites, size_t n_states);

std::unique_ptr<Units> make_binary(size_t sites);
std::unique_ptr<Units> make_spin(size_t sites);
std::unique_ptr<Units> make_potts(size_t sites, size_t n_states);
std::unique_ptr<Units> make_gaussian(size_t sites, bool learnt_variance);
std::unique_ptr<Units> make_relu(size_t sites);

// The sum of state (plus - minus) over one row, in either coding.
double dot(const States& states, size_t row, const float* plus, const float* minus);

// total += the sum of `count` rows, weighted unless weights is null.
void add_rows(const States& states, size_t first, size_t count, const float* weights, float* total);

// The log of a frequency among `n_rows` rows, with half a count added so that it is finite.
float log_count(float frequency, size_t n_rows);

}  // namespace tauboltz
