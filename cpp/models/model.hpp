// What chains, estimators and optimizers need of an energy-based model.
#pragma once

#include <string>
#include <vector>

#include "models/path.hpp"

namespace tauboltz {

// What is known of a run beforehand.
struct Sweeps {
  bool are_many = false;    // For each chain.
  bool may_screen = false;  // Many single chains, with no ladder, scans or clamps.
};

// What follows from a model's kind and shape.
struct Traits {
  size_t n_sites = 0;  // Hidden ones too.
  // What a sweep counts as, in nanoseconds of a nominal core. It decides budgets, the order of
  // sums and which method is affordable, so its formulas are frozen: a change moves seeded results.
  double sweep_work = 0;
  // What a step of annealing counts as, likewise, in sweeps.
  double annealing_cost = 1;
  // An estimate of the real time, for sharing work among threads. No result depends on it.
  double sweep_nanoseconds = 0;
  // What a scan of the hidden units counts as, in sweeps; zero if the model has no such move.
  size_t scan_sweeps = 0;
  // Whether every statistic lies in [-1, 1] and adding statistics reads no parameter.
  bool is_bounded = false;
  // Whether a sweep may begin from the fields of slightly different parameters.
  bool tolerates_stale_fields = false;
  // False if it calls back into Python, which wants few, large batches on one thread.
  bool is_native = true;

  // True of narrow hidden layers, which gain the most. Untuned chains then always scan.
  bool has_cheap_scan() const {
    constexpr size_t most_sweeps = 20;
    return scan_sweeps != 0 && scan_sweeps <= most_sweeps;
  }
};

class Model {
 public:
  // A named array within the parameters, or within a gradient.
  struct Block {
    std::string name;
    size_t offset, rows, width, stride;  // A vector has no rows.
  };

  Model(std::unique_ptr<Units> visible, size_t field_width);
  virtual ~Model() = default;

  Buffer parameters;  // Padding stays zero. Penalties apply to the first block.
  Buffer base;        // Where the path starts, for chains that have no base of their own.
  Buffer means;       // Of the units on the data, laid out as a base is. Steps are centred on them.

  const std::vector<Block>& blocks() const { return blocks_; }
  const Traits& traits() const { return traits_; }
  const Units& visible() const { return *visible_; }
  const Path& path() const { return *path_; }
  Rows make_rows(Coding coding) const {
    return {States(coding, 0, visible_->width), Matrix(0, field_width_), {}};
  }
  Rows make_rows() const { return make_rows(visible_->coding); }

  // Call after the parameters change.
  virtual void prepare() {}
  // Builds whatever pays off for the sweeps to come.
  virtual void expect(Sweeps /*sweeps*/, Team& /*team*/) {}
  virtual void compute_fields(Rows& rows, size_t first, size_t count, Team& team) const = 0;
  // Sets one site, and brings the row's fields up to date.
  virtual void change(Rows& rows, size_t row, size_t site, float value, Team& team) const;

  // Minus the free energy of the first `count` rows.
  virtual void log_weights(const Rows& rows, size_t count, double* out) const = 0;
  // gradient += the weighted gradients of the log weights. The rows' fields are used up.
  virtual void add_statistics(Rows& rows, size_t count, const float* weights, float* gradient,
                              Team& team) const = 0;

  // total += the weighted means of the units given these rows, laid out as a base is. The rows'
  // fields are used up.
  virtual void add_means(Rows& rows, size_t first, size_t count, const float* weights,
                         float* total) const;
  // Replaces the visible part of each row of such means by the means that the hidden part implies.
  // Returns false if there is no hidden part.
  virtual bool reconstruct(States& /*profiles*/, Team& /*team*/) const { return false; }
  // Replaces each row of reals by the visible fields that it exerts through the couplings alone.
  virtual void pull(States& /*directions*/, Team& /*team*/) const {}

  void draw_base(States& states, size_t row, Stream& stream) const {
    path_->draw(base.data(), states, row, stream);
  }
  // Fits the means and the base to rows of data, whose fields are then used up.
  virtual void fit_to(Rows& anchors, Team& team);
  // All that has been fitted, in the order of a checkpoint.
  virtual std::vector<std::span<float>> fitted() { return {base, means}; }

  // A gradient into centred coordinates, and a step in those coordinates back again.
  virtual void centre(float* /*gradient*/, Team& /*team*/) const {}
  virtual void uncentre(float* /*step*/, Team& /*team*/) const {}

  // Pulls the parameters back into their allowed range after a step.
  virtual void project() {}
  virtual bool is_normalisable() const { return true; }
  // Moves a model that cannot be normalised that share of the way to one that can.
  virtual void shrink(float /*share*/) {}

 protected:
  // Appends a block and returns its offset.
  size_t add_block(const std::string& name, size_t rows, size_t width);
  // After the last block, so that large weights are not copied.
  void allocate_blocks() { parameters.resize(blocks_size_); }
  void set_path(std::unique_ptr<Path> path);

  std::unique_ptr<Units> visible_;
  Traits traits_;

 private:
  size_t field_width_;
  std::unique_ptr<Path> path_;
  std::vector<Block> blocks_;
  size_t blocks_size_ = 0;
};

}  // namespace tauboltz
