// Holds persistent chains twice, so that an interrupted update leaves them as they were.
#include "estimators/chain_store.hpp"

namespace tauboltz {

void ChainStore::reshape(size_t n_chains, size_t rungs, const Update& update) {
  Rows rows = update.model.make_rows();
  rows.resize(n_chains * rungs);
  Stream choices = update.stream.child(Purpose::start);
  for (size_t id = 0; id < n_chains; ++id) {
    const size_t anchor = choices.next() % update.anchors.size();
    for (size_t rung = 0; rung < rungs; ++rung) {
      if (id < kept_.size()) {
        rows.visible.copy(id * rungs + rung, kept_.rows.visible,
                          id * kept_.rungs + (rungs == kept_.rungs ? rung : 0));
      } else {
        rows.visible.copy(id * rungs + rung, update.anchors.visible, anchor);
      }
    }
  }
  update.model.compute_fields(rows, 0, rows.size(), update.team);
  next_ = kept_ = {rows, rungs};
}

void ChainStore::start_chains(Job& job, size_t n_chains, const Update& update) {
  const size_t rungs = job.plan.ladder.size();
  if (n_chains > kept_.size() || rungs != kept_.rungs)
    reshape(std::max(n_chains, kept_.size()), rungs, update);
  n_moved_ = n_chains;
  job.ids = owned_ids(n_chains, update.cluster);
  kept_.start(job);
  next_.receive(job);
}

void ChainStore::renew(Job& job, double share, const Update& update) const {
  const double rate = share * static_cast<double>(n_moved_);
  const auto first = static_cast<size_t>(rate * static_cast<double>(update.number));
  const auto last = static_cast<size_t>(rate * static_cast<double>(update.number + 1));
  if (first == last) return;
  job.start = [&update, first, last, n_chains = n_moved_, rungs = kept_.rungs, kept = job.start](
                  std::span<const size_t> ids, Rows& rows, size_t row) {
    kept(ids, rows, row);
    for (size_t i = 0; i < ids.size(); ++i, row += rungs) {
      if ((ids[i] + n_chains - first % n_chains) % n_chains >= last - first) continue;
      Stream choice = update.stream.child(Purpose::renewal).child(ids[i]);
      const size_t anchor = choice.next() % update.anchors.size();
      for (size_t rung = 0; rung < rungs; ++rung) {
        rows.visible.copy(row + rung, update.anchors.visible, anchor);
      }
      update.model.compute_fields(rows, row, rungs, update.team);
    }
  };
}

void ChainStore::commit() {
  const size_t moved = n_moved_ * kept_.rungs;
  next_.rows.copy(moved, kept_.rows, moved, kept_.rows.size() - moved);
  std::swap(kept_, next_);
}

void ChainStore::save(Archive& archive, const Model& model, const Cluster& cluster) const {
  const size_t sites = model.visible().sites, width = kept_.rows.fields.width();
  std::vector<float> values(kept_.rows.size() * sites), fields(kept_.rows.size() * width);
  for (size_t row = 0; row < kept_.rows.size(); ++row) {
    if (!cluster.owns(row / kept_.rungs)) continue;
    decode(model.visible(), kept_.rows.visible, row, &values[row * sites]);
    std::copy_n(kept_.rows.fields[row], width, &fields[row * width]);
  }
  cluster.sum(values);
  cluster.sum(fields);
  archive.numbers[name_ + "_shape"] = {static_cast<double>(kept_.size()),
                                       static_cast<double>(kept_.rungs)};
  archive.reals[name_ + "_states"] = std::move(values);
  archive.reals[name_ + "_fields"] = std::move(fields);
}

void ChainStore::load(const Archive& archive, const Model& model) {
  std::array<double, 2> shape{};
  archive.read(name_ + "_shape", shape);
  const size_t rungs = std::max<size_t>(Archive::count(name_ + "_shape", shape[1], 1024), 1);
  const size_t count = Archive::count(name_ + "_shape", shape[0], 0x1p31) * rungs;
  Rows rows = model.make_rows();
  const size_t sites = model.visible().sites, width = rows.fields.width();
  const std::span values = archive.view(name_ + "_states", count * sites);
  const std::span fields = archive.view(name_ + "_fields", count * width);
  rows.resize(count);
  for (size_t row = 0; row < count; ++row) {
    model.visible().encode(rows.visible, row, &values[row * sites]);
    std::copy_n(&fields[row * width], width, rows.fields[row]);
  }
  next_ = kept_ = {rows, rungs};
}

}  // namespace tauboltz
