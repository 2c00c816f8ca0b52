// Fixed effects and instruments.
#include "factors.hpp"
#include "leastwise/instruments.hpp"
#include "records.hpp"

namespace leastwise::bindings {

std::vector<CodedFactor> factors_of(py::handle rows, py::handle labels) {
  const Table table = dataset_of(rows).table;
  std::vector<CodedFactor> factors;
  for (const py::handle column : labels) {
    const py::object codes = column.attr("codes");
    if (!py::isinstance<Codes>(codes)) throw py::type_error("The core expected 32-bit codes.");
    factors.push_back({per_row(codes.cast<Codes>(), py::len(rows.attr("y"))),
                       Index(py::len(column.attr("levels")))});
  }
  check_levels(table, factors);
  return factors;
}

void RowEffects::attach(Table& table) const {
  if (table.rows != rows || table.width() < width)
    throw py::value_error("These effects belong to other rows.");
  for (std::int32_t j = 0; j < width; ++j) {
    table.columns[j].effects = &view;
    table.columns[j].effect = j;
  }
}

namespace {

template <class T>
py::array_t<T> copy_of(const T* values, Index count) {
  return py::array_t<T>(count, values);
}

template <class T>
Matrix<T> column_from(py::handle given, Index height = 0) {
  const auto array = given.cast<ArrayOf<T>>();
  Matrix<T> matrix(height ? height : array.size(), height ? array.size() / height : 1);
  std::copy_n(array.data(), matrix.size(), matrix.data());
  return matrix;
}

/// Runs `work(dataset, factors)` without the GIL.
template <class Work>
auto on_factors(py::handle rows, py::handle labels, const Work& work) {
  const std::vector<CodedFactor> factors = factors_of(rows, labels);
  return on_rows(rows, [&](const Dataset& data) { return work(data, Factors(factors)); });
}

void register_levels(py::module_& module) {
  module.def("count_levels", [](py::handle rows, py::handle labels, py::handle frequency) {
    std::optional<Column> repeats;
    if (!frequency.is_none()) repeats = column_of(frequency, py::len(rows.attr("y")));
    return to_python(on_factors(rows, labels, [&](const Dataset& data, Factors factors) {
      return count_levels(data.table, factors, repeats);
    }));
  });
  module.def("level_partners", [](py::handle rows, py::handle labels) {
    const auto partners = on_factors(rows, labels, [](const Dataset& data, Factors factors) {
      return level_partners(data.table, factors);
    });
    return copy_of(partners.data(), partners.size());
  });
  module.def("drop_singletons", [](py::handle sizes, py::handle counts, py::handle partners) {
    const std::vector<Index> levels = vector_of<Index>(sizes);
    return to_python(drop_singletons(levels, vector_of(counts),
                                     column_from<std::int32_t>(partners, std::ssize(levels))));
  });
  module.def("rows_of_levels", [](py::handle rows, py::handle labels, const Doubles& counts) {
    return to_python(on_factors(rows, labels, [&](const Dataset& data, Factors factors) {
      return rows_of_levels(data.table, factors, view_of(counts));
    }));
  });
  module.def("enclosing_levels", [](py::handle rows, py::handle labels) {
    if (py::len(labels) != 2) throw py::value_error("The core expected two factors.");
    const auto enclosing = on_factors(rows, labels, [](const Dataset& data, Factors factors) {
      return enclosing_levels(data.table, factors[0], factors[1]);
    });
    return copy_of(enclosing.data(), std::ssize(enclosing));
  });

  Record<Pairs>(module, "Pairs")
      .field("starts", &Pairs::starts)
      .field(
          "partners",
          [](const Pairs& self, py::handle) {
            return copy_of(self.partners.data(), self.partners.size());
          },
          [](Pairs& self, py::handle given) { self.partners = column_from<std::int32_t>(given); })
      .field("weights", &Pairs::weights);
  Record<LevelGraph>(module, "LevelGraph")
      .field("levels", &LevelGraph::levels)
      .field(
          "pairs",
          [](const LevelGraph& self, py::handle) { return list_of(std::vector(self.pairs)); },
          [](LevelGraph& self, py::handle given) {
            self.pairs.clear();
            for (const py::handle pairs : given) self.pairs.push_back(pairs.cast<Pairs>());
          })
      .field("least_weight", &LevelGraph::least_weight)
      .def("__add__", [](const LevelGraph& self, const LevelGraph& other) {
        return without_gil([&] { return merged(self, other); });
      });
  module.def("level_graph", [](py::handle rows, py::handle labels) {
    return on_factors(rows, labels, level_graph);
  });
  py::class_<Connections>(module, "Connections", py::module_local())
      .def(py::init([](const LevelGraph& graph, const Doubles& counts) {
        return without_gil([&] { return connections_of(graph, view_of(counts)); });
      }))
      .def_property_readonly("group_counts",
                             [](const Connections& self) { return to_python(self.group_counts); })
      .def("rank", [](const Connections& self, py::handle chosen) {
        return effects_rank(self, vector_of<Index>(chosen));
      });
}

void register_absorption(py::module_& module) {
  Record<LevelSums>(module, "LevelSums")
      .field("sums", &LevelSums::sums)
      .field("shift", &LevelSums::shift)
      .field("scale", &LevelSums::scale)
      .field("squares", &LevelSums::squares)
      .field("factors", &LevelSums::factors)
      .field("weight", &LevelSums::weight)
      .def("__add__", [](LevelSums sums, const LevelSums& other) {
        without_gil([&] { merge(sums, other); });
        return sums;
      });
  module.def("level_sums", [](py::handle rows, py::handle labels) {
    return on_factors(rows, labels, level_sums);
  });
  Record<Absorption>(module, "Absorption")
      .field("levels", &Absorption::levels)
      .field("level_weights", &Absorption::level_weights)
      .field("effects", &Absorption::effects)
      .field("origin", &Absorption::origin)
      .field("size", &Absorption::size)
      .field("spread", &Absorption::spread)
      .field("error", &Absorption::error)
      .field("rounding", &Absorption::rounding);
  module.def("absorb", [](const LevelGraph& graph, LevelSums& sums, const Absorption* earlier) {
    return without_gil([&] { return absorb(graph, std::exchange(sums, {}), earlier); });
  });
  py::class_<RowEffects>(module, "Effects", py::module_local())
      .def(py::init([](py::object absorption, py::handle rows, py::tuple labels, Index width) {
        const auto& absorbed = absorption.cast<const Absorption&>();
        if (width > std::ssize(absorbed.origin))
          throw py::value_error("These columns were not absorbed.");
        return RowEffects{effects_of(absorbed, factors_of(rows, labels)),
                          Index(py::len(rows.attr("y"))), width, absorption, labels};
      }));
  module.def("within_least_squares", [](const ExtendedMoments& moments,
                                        const Absorption& absorption, bool min_norm) {
    return without_gil([&] {
      return least_squares(moments, absorption, min_norm ? Aliasing::min_norm : Aliasing::drop);
    });
  });
  Record<FixedEffects>(module, "LevelEffects")
      .field("center", &FixedEffects::center)
      .field("level", &FixedEffects::level)
      .field("values", &FixedEffects::values)
      .field("null_vector", &FixedEffects::null_vector);
  module.def("level_effects",
             [](const Absorption& absorption, const Connections& connections, py::handle slopes) {
               return fixed_effects(absorption, connections, matrix_of(slopes));
             });
  module.attr("null_tolerance") = null_tolerance;
}

void register_instruments(py::module_& module) {
  Record<TwoStageFit>(module, "TwoStageSolution")
      .field("second_stage", &TwoStageFit::second_stage)
      .field("projected", &TwoStageFit::projected)
      .field("first_stage", &TwoStageFit::first_stage)
      .field("unidentified", &TwoStageFit::unidentified)
      .field("instrument_rank", &TwoStageFit::instrument_rank)
      .field("overidentified_share", &TwoStageFit::overidentified_share)
      .field("endogenous_ratio", &TwoStageFit::endogenous_ratio)
      .field("endogenous_rank", &TwoStageFit::endogenous_rank);
  module.def("two_stage_least_squares", [](const ExtendedMoments& moments, bool intercept,
                                           Index endogenous, Index instruments,
                                           const Absorption* absorption) {
    return without_gil([&] {
      return two_stage_least_squares(moments, {intercept, endogenous, instruments}, absorption);
    });
  });
}

const Registration levels(register_levels), absorption(register_absorption),
    instruments(register_instruments);

}  // namespace
}  // namespace leastwise::bindings
