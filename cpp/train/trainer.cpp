// One update after another, with one sum over the ranks in each.
#include "train/trainer.hpp"

#include <Eigen/Core>
#include <cmath>
#include <numeric>

namespace tauboltz {
namespace {

constexpr size_t calibration_period = 32;
constexpr float harmless_step = 1, largest_step = 1e6;
constexpr float first_cut = 1.0F / 128;

auto array(std::span<float> values) {
  return Eigen::Map<Eigen::ArrayXf>(values.data(), static_cast<Eigen::Index>(values.size()));
}

std::vector<float> save_fit(Model& model) {
  std::vector<float> values;
  for (const std::span part : model.fitted()) values.insert(values.end(), part.begin(), part.end());
  return values;
}

void load_fit(std::span<const float> values, Model& model) {
  for (const std::span part : model.fitted()) {
    std::ranges::copy(values.first(part.size()), part.begin());
    values = values.subspan(part.size());
  }
}

Record summarise(const Stats& stats, double seconds) {
  double total = 0, met = 0, longest = stats.meeting_times.empty() ? NAN : 0;
  for (const double time : stats.meeting_times) {
    longest = std::max(longest, time);
    total += std::isinf(time) ? 0 : time;
    met += std::isinf(time) ? 0 : 1;
  }
  return {stats.sweeps,
          stats.pilot_sweeps,
          stats.n_truncated,
          stats.unbiased ? 1.0 : 0.0,
          met > 0 ? total / met : NAN,
          longest,
          static_cast<double>(stats.source),
          seconds};
}

}  // namespace

void Feed::check(const Model& model, const Cluster& cluster) const {
  table.check(model);
  const auto rank = static_cast<std::int64_t>(cluster.rank);
  const auto held = static_cast<size_t>(std::ranges::count(owners, rank));
  bool valid = bounds.size() >= 2 && bounds[0] == 0 &&
               std::ranges::adjacent_find(bounds, std::greater_equal{}) == bounds.end() &&
               static_cast<size_t>(bounds.back()) == weights.size() &&
               (owners.empty() || owners.size() == weights.size()) &&
               table.size() == (owners.empty() ? weights.size() : held) &&
               !(table.has_gaps && table.is_soft);
  for (size_t i = 1; valid && !owners.empty() && i < bounds.size(); ++i) {
    valid = std::is_sorted(owners.begin() + bounds[i - 1], owners.begin() + bounds[i]);
  }
  if (!valid) throw std::invalid_argument("the batches do not match their rows");
}

Trainer::Trainer(std::shared_ptr<Model> model, std::unique_ptr<Estimator> estimator)
    : model_(std::move(model)),
      estimator_(std::move(estimator)),
      driver_(*model_),
      accumulator_(*model_) {}

void Trainer::set_anchors(const Table& table, Stream stream) {
  table.check(*model_);
  if (table.has_gaps) throw std::invalid_argument("anchor rows must be complete");
  if (anchors_.size() == 0) anchors_ = model_->make_rows();
  anchors_.resize(table.size());
  for (size_t row = 0; row < table.size(); ++row) {
    table.read(*model_, row, anchors_.visible, row, stream.child(row));
  }
}

size_t Trainer::estimate(const Feed& feed, size_t index, size_t first_row, Stream stream,
                         const Cluster& cluster, Team& team) {
  if (anchors_.size() == 0) throw std::invalid_argument("the trainer has no anchor rows");
  stream = stream.child(updates_);
  model_->prepare();
  const bool uses_reference = rule_.centred || estimator_->uses_base() || feed.table.has_gaps ||
                              !model_->traits().is_native;
  if (uses_reference && updates_ >= next_calibration_) {
    const std::vector<float> before = save_fit(*model_);
    try {
      calibrate(*model_, anchors_, stream.child(Purpose::reference), team);
    } catch (...) {
      load_fit(before, *model_);
      throw;
    }
    next_calibration_ = updates_ + calibration_period;
  }

  const auto start = static_cast<size_t>(feed.bounds[index]);
  size_t count = static_cast<size_t>(feed.bounds[index + 1]) - start;
  batch_.weights = feed.weights.subspan(start, count);
  batch_.first = 0;
  if (!feed.owners.empty()) {
    const std::span owners = feed.owners.subspan(start, count);
    // Not ranges::equal_range, whose subrange Clang 14 cannot compile with GCC's library.
    const auto [first, last] =
        std::equal_range(owners.begin(), owners.end(), static_cast<std::int64_t>(cluster.rank));
    batch_.first = static_cast<size_t>(first - owners.begin());
    count = static_cast<size_t>(last - first);
  }
  batch_.load(*model_, feed.table, first_row, count, stream.child(Purpose::binarize));

  stats_ = {};
  accumulator_.reset();
  const Update update{*model_, batch_,  anchors_,     stream, team,
                      cluster, driver_, accumulator_, stats_, updates_};
  estimator_->plan(update);
  if (!batch_.incomplete.empty()) estimator_->sum_out_gaps(update);
  estimator_->estimate(update);
  batch_.need_fields(*model_, team);
  accumulator_.take(batch_.rows, batch_.complete, team);
  return count;
}

// The counts, the meeting times and the wish to pause travel behind the gradient.
Buffer& Trainer::reduce(const Cluster& cluster, bool& pause, Team& team) {
  Buffer& message = accumulator_.total(team);
  if (cluster.size == 1) return message;
  double pauses = pause ? 1 : 0;
  const std::array counts{&stats_.sweeps, &stats_.n_truncated, &stats_.gap_pairs, &stats_.gap_steps,
                          &pauses};
  const size_t size = message.size(), times = size + 2 * counts.size();
  message.resize(times);
  for (size_t i = 0; i < counts.size(); ++i) split_count(*counts[i], &message[size + 2 * i]);
  message.insert(message.end(), stats_.meeting_times.begin(), stats_.meeting_times.end());
  cluster.sum(message);
  for (size_t i = 0; i < counts.size(); ++i) *counts[i] = join_count(&message[size + 2 * i]);
  std::ranges::copy(std::span(message).subspan(times), stats_.meeting_times.begin());
  message.resize(size);
  pause = pauses > 0;
  return message;
}

void Trainer::commit() {
  stats_.unbiased = stats_.unbiased && stats_.n_truncated == 0;
  estimator_->commit(stats_);
  ++updates_;
}

const Buffer& Trainer::gradient(const Feed& feed, Stream stream, const Cluster& cluster,
                                Team& team) {
  feed.check(*model_, cluster);
  estimate(feed, 0, 0, stream, cluster, team);
  bool pause = false;
  const Buffer& total = reduce(cluster, pause, team);
  commit();
  return total;
}

// Plain SGD lets the gradient product write straight into the parameters.
bool Trainer::step_in_place(double rate, const Cluster& cluster, Team& team) {
  const bool is_plain = optimizer_->is_plain() && !rule_.centred && rule_.l1 == 0 && rule_.l2 == 0;
  if (!is_plain || cluster.size > 1 || !model_->traits().is_bounded ||
      !(rate * std::max(accumulator_.waiting_mass(), 1.0) < largest_step)) {
    return false;
  }
  accumulator_.add_waiting_to(model_->parameters.data(), static_cast<float>(rate), team);
  model_->project();
  return true;
}

// A late pair's correction can be a hundred usual gradients, and a step longer than the parameters
// themselves wipes out what was learnt.
void Trainer::drop_pair_if_ruinous(Buffer& gradient, double rate) {
  if (!optimizer_->is_linear() || !estimator_->may_drop_slowest(stats_)) return;
  const float learnt = std::max(array(model_->parameters).matrix().norm(), harmless_step);
  if (rate * array(gradient).matrix().norm() <= learnt) return;
  *std::ranges::max_element(stats_.meeting_times) = INFINITY;
  stats_.n_truncated += 1;
}

void Trainer::step(Buffer& gradient, double rate, Team& team) {
  auto parameters = array(model_->parameters);
  auto change = array(gradient);
  if (rule_.centred) model_->centre(gradient.data(), team);
  const auto& blocks = model_->blocks();
  const auto penalised =
      blocks.size() > 1 ? static_cast<Eigen::Index>(blocks[1].offset) : change.size();
  if (rule_.l2 != 0) change.head(penalised) -= rule_.l2 * parameters.head(penalised);
  if (rule_.l1 != 0) change.head(penalised) -= rule_.l1 * parameters.head(penalised).sign();
  damping_.apply(*model_, gradient.data(), team);
  optimizer_->make_step(gradient, static_cast<float>(rate), team);
  if (rule_.centred) model_->uncentre(gradient.data(), team);
  if (!(change.matrix().norm() < largest_step)) {
    throw Diverged("a step was not finite, or larger than a million");
  }
  // Only continuous visible units can make a model that has no normalisation.
  if (model_->visible().n_states == 0) before_step_ = model_->parameters;
  parameters += change;
  // A shorter step would stall for good at the edge of the models that can be normalised. Smaller
  // weights slide along it, and shrinking them once more keeps the variances moderate.
  for (float cut = first_cut; !model_->is_normalisable(); cut *= 2) {
    if (cut >= 1) {
      parameters = array(before_step_);
      throw Diverged("a step left the joint precision far from positive definite");
    }
    model_->shrink(cut);
    if (model_->is_normalisable()) model_->shrink(first_cut);
  }
  model_->project();
}

void Trainer::train(const Feed& feed, std::span<const double> rates, double seconds, Stream stream,
                    const Cluster& cluster, Team& team) {
  feed.check(*model_, cluster);
  if (!optimizer_ || rates.size() + 1 != feed.bounds.size()) {
    throw std::invalid_argument("training needs an optimizer, and a rate for each batch");
  }
  using Clock = std::chrono::steady_clock;
  const auto elapsed = [began = Clock::now()] {
    return std::chrono::duration<double>(Clock::now() - began).count();
  };
  bool pause = false;
  for (size_t index = 0, first_row = 0; index < rates.size() && !pause; ++index) {
    first_row += estimate(feed, index, first_row, stream, cluster, team);
    pause = elapsed() > seconds;
    if (estimator_->is_spoilt(stats_) || estimator_->may_drop_slowest(stats_) ||
        !step_in_place(rates[index], cluster, team)) {
      Buffer& gradient = reduce(cluster, pause, team);
      drop_pair_if_ruinous(gradient, rates[index]);
      if (!estimator_->is_spoilt(stats_)) step(gradient, rates[index], team);
    }
    commit();
    records.push_back(summarise(stats_, elapsed()));
  }
}

Archive Trainer::save(const Cluster& cluster) const {
  Archive archive;
  archive.numbers["updates"] = {static_cast<double>(updates_)};
  archive.numbers["next_calibration"] = {static_cast<double>(next_calibration_)};
  archive.reals["reference"] = save_fit(*model_);
  estimator_->save(archive, *model_, cluster);
  if (optimizer_) optimizer_->save(archive);
  return archive;
}

void Trainer::load(const Archive& archive) {
  updates_ = archive.count("updates");
  next_calibration_ = archive.count("next_calibration");
  load_fit(archive.view("reference", save_fit(*model_).size()), *model_);
  estimator_->load(archive, *model_);
  if (optimizer_) optimizer_->load(archive);
}

}  // namespace tauboltz
