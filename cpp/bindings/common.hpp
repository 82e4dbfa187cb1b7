// What every binding needs: checked views of arrays, and a way to run without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "base/cluster.hpp"
#include "models/table.hpp"

namespace tauboltz::bindings {

namespace py = pybind11;
using namespace py::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<size_t>(array.size())};
}

template <class T>
Array<T> array_of(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

template <class T>
View<const T> view_of(const Array<T>& array) {
  if (array.ndim() != 2) throw std::invalid_argument("an array of rows needs two dimensions");
  const auto width = static_cast<size_t>(array.shape(1));
  return {array.data(), width, static_cast<size_t>(array.shape(0)), width};
}

// A new array of zeros, and a view of it.
struct Output {
  Output(size_t rows, size_t width)
      : array(std::vector{rows, width}), view{array.mutable_data(), width, rows, width} {
    std::fill_n(view.data, rows * width, 0.0F);
  }
  Array<float> array;
  Reals view;
};

// A table that keeps its array alive.
struct OwnedTable : Table {
  py::object owner;
};

// The circumstances of one call.
struct Call {
  Stream stream;
  size_t n_threads;
  py::object should_stop;  // None, or a callable.
  Cluster cluster;
  py::object on_progress;  // None, or a function of what the team has counted since its last call.

  // Runs work(team) without the GIL. Signal handlers still run, and may raise.
  template <class Work>
  auto run(const Work& work) const {
    const py::gil_scoped_release released;
    const auto check_in = [this](Team& team) {
      const py::gil_scoped_acquire acquired;
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      if (team.is_counting) on_progress(team.counted.exchange(0));
      return !should_stop.is_none() && should_stop().cast<bool>();
    };
    Team team(n_threads, check_in);
    team.is_counting = !on_progress.is_none();
    if constexpr (std::is_void_v<decltype(work(team))>) {
      work(team);
      if (team.is_counting) check_in(team);
    } else {
      auto result = work(team);
      if (team.is_counting) check_in(team);
      return result;
    }
  }
};

using Clamps = std::optional<Array<float>>;

inline ConstReals checked(const Clamps& clamps, const Model& model, size_t rows) {
  if (!clamps) return {};
  const ConstReals view = view_of(*clamps);
  if (view.rows != rows || view.width != model.visible().sites) {
    throw std::invalid_argument("the clamps do not fit the chains");
  }
  return view;
}

// All the rows of a table that has some, with their fields.
inline Rows load_rows(const Model& model, const OwnedTable& table, const Call& call, Team& team) {
  table.check(model);
  if (table.size() == 0) throw std::invalid_argument("there are no rows");
  Rows rows = model.make_rows();
  table.load(model, 0, table.size(), rows, call.stream, team);
  return rows;
}

// The model's blocks within `data`, as arrays that keep `owner` alive.
py::dict views_of_blocks(const Model& model, const float* data, const py::handle& owner);

void bind_models(py::module_& module);
void bind_training(py::module_& module);
void bind_evaluation(py::module_& module);
void bind_annealing(py::module_& module);
void bind_sequences(py::module_& module);

}  // namespace tauboltz::bindings
