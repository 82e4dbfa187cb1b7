// The trainer, its estimators and its optimizers.
#include "bindings/common.hpp"
#include "estimators/tuner.hpp"
#include "train/shuffle.hpp"
#include "train/trainer.hpp"

namespace tauboltz::bindings {
namespace {

using Count = std::optional<size_t>;
using Indices = Array<std::int64_t>;

// A trainer owns its estimator, so Python holds the means to make one.
struct EstimatorRecipe {
  std::function<std::unique_ptr<Estimator>()> make;
};

void bind_estimators(py::module_& module) {
  py::class_<UnbiasedSettings>(module, "UnbiasedSettings")
      .def(py::init<Count, Count, Count, Count, Count, std::vector<float>, double, bool, bool, bool,
                    double>(),
           "n_chains"_a, "lag"_a, "burn_in"_a, "length"_a, "max_steps"_a, "ladder"_a, "budget"_a,
           "starts_from_data"_a, "may_couple_sweeps"_a, "may_couple_rounds"_a, "least_fits"_a);
  py::class_<EstimatorRecipe>(module, "Estimator")
      .def_static("exact", [] { return EstimatorRecipe{make_exact}; })
      .def_static("contrastive",
                  [](size_t k, size_t n_chains) {
                    return EstimatorRecipe{[=] { return make_contrastive(k, n_chains); }};
                  })
      .def_static("persistent",
                  [](const std::vector<float>& ladder, size_t k, size_t n_chains, bool scans,
                     double renewal) {
                    return EstimatorRecipe{
                        [=] { return make_persistent(ladder, k, n_chains, scans, renewal); }};
                  })
      .def_static("unbiased", [](const UnbiasedSettings& settings,
                                 const std::optional<EstimatorRecipe>& fallback) {
        return EstimatorRecipe{
            [=] { return make_unbiased(settings, fallback ? fallback->make() : nullptr); }};
      });
  module.def("make_ladder", &make_ladder);
}

py::tuple batch_rows(size_t n_rows, size_t n_batches, size_t first, size_t count,
                     const Call& call) {
  if (n_batches == 0 || n_batches > n_rows) throw std::invalid_argument("a batch would be empty");
  std::vector<std::int64_t> rows, bounds{0};
  for (size_t update = first; update < first + count; ++update) {
    append_batch(n_rows, n_batches, update, call.stream, rows);
    bounds.push_back(static_cast<std::int64_t>(rows.size()));
  }
  return py::make_tuple(array_of(rows), array_of(bounds));
}

py::tuple gradient(const py::object& self, const OwnedTable& table, const Array<float>& weights,
                   const Indices& owners, const Call& call) {
  auto& trainer = self.cast<Trainer&>();
  const std::array<std::int64_t, 2> bounds{0, weights.size()};
  const Feed feed{bounds, span_of(weights), span_of(owners), table};
  const float* total = call.run(
      [&](Team& team) { return trainer.gradient(feed, call.stream, call.cluster, team).data(); });
  py::dict blocks;
  for (const auto& [name, view] : views_of_blocks(trainer.model(), total, self)) {
    blocks[name] = view.attr("copy")();
  }
  const Stats& stats = trainer.stats();
  return py::make_tuple(blocks, stats.sweeps, stats.pilot_sweeps, array_of(stats.meeting_times),
                        stats.n_truncated, stats.unbiased, static_cast<int>(stats.source));
}

void train(Trainer& trainer, const OwnedTable& table, const Indices& bounds,
           const Array<float>& weights, const Indices& owners, const Array<double>& rates,
           double seconds, const Call& call) {
  const Feed feed{span_of(bounds), span_of(weights), span_of(owners), table};
  call.run([&](Team& team) {
    trainer.train(feed, span_of(rates), seconds, call.stream, call.cluster, team);
  });
}

Array<double> take_records(Trainer& trainer) {
  const std::vector<Record> records = std::exchange(trainer.records, {});
  Array<double> out(std::vector{records.size(), sizeof(Record) / sizeof(double)});
  if (!records.empty()) std::memcpy(out.mutable_data(), records.data(), out.nbytes());
  return out;
}

py::dict save(const Trainer& trainer, const Call& call) {
  const Archive archive = trainer.save(call.cluster);
  py::dict arrays;
  for (const auto& [name, values] : archive.reals) arrays[name.c_str()] = array_of(values);
  for (const auto& [name, values] : archive.numbers) arrays[name.c_str()] = array_of(values);
  return arrays;
}

void load(Trainer& trainer, const std::map<std::string, py::array>& arrays) {
  Archive archive;
  for (const auto& [name, array] : arrays) {
    if (array.itemsize() == sizeof(double)) {
      const Array<double> values(array);
      archive.numbers[name].assign(values.data(), values.data() + values.size());
    } else {
      const Array<float> values(array);
      archive.reals[name].assign(values.data(), values.data() + values.size());
    }
  }
  trainer.load(archive);
}

}  // namespace

void bind_training(py::module_& module) {
  bind_estimators(module);
  module.def("batch_rows", &batch_rows);
  py::class_<Trainer>(module, "Trainer")
      .def(py::init([](std::shared_ptr<Model> model, const EstimatorRecipe& estimator) {
             return std::make_unique<Trainer>(std::move(model), estimator.make());
           }),
           "model"_a.none(false), "estimator"_a)
      .def("use_sgd",
           [](Trainer& trainer, float momentum) {
             trainer.set_optimizer(make_sgd(trainer.model().parameters.size(), momentum));
           })
      .def("use_adam",
           [](Trainer& trainer) {
             trainer.set_optimizer(make_adam(trainer.model().parameters.size()));
           })
      .def("set_rule", [](Trainer& trainer, float l1, float l2,
                          bool centred) { trainer.set_rule({l1, l2, centred}); })
      .def("set_damping",
           [](Trainer& trainer, const Array<float>& axes, const Array<float>& factors) {
             trainer.set_damping({trainer.model(), view_of(axes), span_of(factors)});
           })
      .def("clear_damping", [](Trainer& trainer) { trainer.set_damping({}); })
      .def("set_anchors", [](Trainer& trainer, const OwnedTable& table,
                             const Call& call) { trainer.set_anchors(table, call.stream); })
      .def("gradient", &gradient)
      .def("train", &train)
      .def("take_records", &take_records)
      .def("save", &save)
      .def("load", &load);
}

}  // namespace tauboltz::bindings
