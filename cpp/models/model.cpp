// The parts of a model that depend on its visible layer alone.
#include "models/model.hpp"

namespace tauboltz {

Model::Model(std::unique_ptr<Units> visible, size_t field_width)
    : visible_(std::move(visible)), field_width_(field_width) {}

void Model::set_path(std::unique_ptr<Path> path) {
  path_ = std::move(path);
  base.resize(path_->base_size);
  means.resize(path_->base_size);
}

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

void Model::add_means(Rows& rows, size_t first, size_t count, const float* weights,
                      float* total) const {
  add_rows(rows.visible, first, count, weights, total);
}

// A base that hugs the data hides the model's other modes from tempering. So discrete sites are
// uniform with a chance that scrambles some of them: all, in a small model.
void Model::fit_to(Rows& anchors, Team& team) {
  constexpr float scrambled_sites = 24;
  const std::vector<float> weights(anchors.size(), 1 / static_cast<float>(anchors.size()));
  std::ranges::fill(means, 0.0F);
  compute_fields(anchors, 0, anchors.size(), team);
  add_means(anchors, 0, anchors.size(), weights.data(), means.data());
  const float scrambled = std::min(scrambled_sites / static_cast<float>(traits_.n_sites), 1.0F);
  path_->fit(means.data(), anchors.size(), scrambled, base.data());
}

}  // namespace tauboltz
