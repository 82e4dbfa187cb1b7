// The parts of a model that depend on its visible layer alone.
#include "models/model.hpp"

#include <cmath>

namespace tauboltz {

Model::Model(std::unique_ptr<Units> visible, size_t field_width)
    : reference(2 * spaced(visible->width)),
      visible_(std::move(visible)),
      field_width_(field_width) {}

size_t Model::add_block(const std::string& name, size_t rows, size_t width) {
  const size_t offset = blocks_size_;
  blocks_.push_back({name, offset, rows, width, stride_for(width)});
  // A matrix is also read transposed, in whole vectors.
  blocks_size_ += rows == 0 ? spaced(width) : padded(rows) * stride_for(width);
  return offset;
}

void Model::change(Rows& rows, size_t row, size_t site, float value, Team& team) const {
  visible_->set(rows.visible, row, site, value);
  compute_fields(rows, row, 1, team);
}

void Model::fit_reference(Rows& anchors, Team& /*team*/) {
  float* means = reference.data() + spaced(visible_->width);
  std::fill_n(means, visible_->width, 0.0F);
  const std::vector<float> weights(anchors.size(), 1 / static_cast<float>(anchors.size()));
  add_rows(anchors.visible, anchors.size(), weights.data(), means);
  fit_base(*visible_, means, anchors.size(), reference.data());
}

// A base that hugs the data hides the model's other modes from tempering. So discrete sites are
// uniform with a chance that scrambles about two dozen of them: all, in a small model.
void Model::fit_base(const Units& units, const float* means, size_t n_rows, float* fields) const {
  const float scrambled =
      units.n_states == 0 ? 0 : std::min(24 / static_cast<float>(traits_.n_sites), 1.0F);
  Buffer mixed(spaced(units.width));
  units.mean({mixed.data(), 0, 1, units.width}, &scrambled);
  for (size_t i = 0; i < units.width; ++i) mixed[i] += (1 - scrambled) * means[i];
  units.fields_for_means(mixed.data(), n_rows, fields);
}

void Model::draw_base(States& states, size_t row, Stream& stream) const {
  visible_->draw({visible_base(), 0, 1, visible_->width}, &stream, states, row);
}

double Model::base_log_partition(const float* clamp) const {
  double total = 0;
  visible_->log_partition({visible_base(), 0, 1, visible_->width}, &total);
  for (size_t site = 0; clamp != nullptr && site < visible_->sites; ++site) {
    if (std::isnan(clamp[site])) continue;
    total += visible_->site_log_probability(visible_base(), site, clamp[site]);
  }
  return total;
}

}  // namespace tauboltz
