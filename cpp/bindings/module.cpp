// The extension module, with the types that all its parts share.
#include "bindings/common.hpp"
#include "simd/kernels.hpp"
#include "train/trainer.hpp"

namespace tauboltz::bindings {
namespace {

Call make_call(std::uint64_t seed, size_t n_threads, const py::object& should_stop, size_t rank,
               size_t size, const py::object& allreduce, const py::object& on_progress) {
  if (rank >= size || n_threads > 4096) throw std::invalid_argument("impossible rank or threads");
  const auto sum = [allreduce](std::span<float> values) {
    const py::gil_scoped_acquire acquired;
    if (values.empty()) return;
    allreduce(Array<float>(static_cast<py::ssize_t>(values.size()), values.data(), py::none()));
  };
  return {Stream{seed}.child(0), n_threads, should_stop, {rank, size, sum}, on_progress};
}

void bind_tables(py::module_& module) {
  py::class_<OwnedTable>(module, "Table")
      .def_static("of_bits",
                  [](const Array<std::uint8_t>& packed) {
                    return OwnedTable{{.packed = view_of(packed)}, packed};
                  })
      .def_static(
          "of_values",
          [](const Array<float>& values, bool is_soft, bool binarize, bool has_gaps) {
            return OwnedTable{{{}, view_of(values), is_soft, binarize, has_gaps}, values};
          },
          "values"_a, "is_soft"_a = false, "binarize"_a = false, "has_gaps"_a = false);
}

void bind_instruction_sets(py::module_& module) {
  module.def("instruction_sets", [] {
    std::vector<std::string> names;
    while (const auto* table = simd::supported(names.size())) names.emplace_back(table->name);
    return names;
  });
  module.def("instruction_set", [] { return simd::kernels().name; });
  module.def("select_instruction_set", [](const std::string& name) { simd::select(name.c_str()); });
}

}  // namespace

PYBIND11_MODULE(_engine, module) {
  py::register_exception<Diverged>(module, "Diverged");
  py::register_exception<Interrupted>(module, "Interrupted");
  py::class_<Call>(module, "Call")
      .def(py::init(&make_call), "seed"_a, "n_threads"_a, "should_stop"_a = py::none(),
           "rank"_a = 0, "size"_a = 1, "allreduce"_a = py::none(), "on_progress"_a = py::none());
  bind_instruction_sets(module);
  bind_tables(module);
  bind_models(module);
  bind_training(module);
  bind_evaluation(module);
  bind_annealing(module);
  bind_sequences(module);
}

}  // namespace tauboltz::bindings
