#include "arguments.hpp"
#include "leastwise/elastic_net.hpp"
#include "leastwise/ridge.hpp"
#include "leastwise/student_mixture.hpp"

namespace leastwise::bindings {
namespace {

/// A sample, and the `Rows` that it reads (None for moments).
struct HeldSample {
  py::object rows;
  Sample sample;

  template <class Work>
  auto run(const Work& work) {
    if (rows.is_none()) return without_gil(work);
    return on_rows(rows, [&](const Dataset&) { return work(); });
  }
};

HeldSample sample_of_rows(py::object rows, const Codes& folds, Index count, bool sparse) {
  if (count > 1 && folds.size() != dataset_of(rows).rows())
    throw py::value_error("The folds do not match the rows.");
  const std::int32_t* codes = count > 1 ? folds.data() : nullptr;
  return {rows,
          on_rows(rows, [&](const Dataset& data) { return Sample(data, codes, count, sparse); })};
}

HeldSample sample_of_moments(const py::list& states) {
  std::vector<ExtendedMoments> folds;
  for (const py::handle state : states) folds.push_back(moments_of(state.cast<py::dict>()));
  return {py::none(), without_gil([&] { return Sample(std::move(folds)); })};
}

Scaling scaling_of(const py::tuple& fields) {
  const auto units = fields[1].cast<std::string>();
  return {fields[0].cast<bool>(),
          units == "deviation" ? Units::deviation
          : units == "raw"     ? Units::raw
                               : Units::norm,
          vector_of(fields[2])};
}

std::vector<double> rounded_mean(const Standardized& problem) {
  std::vector<double> mean;
  for (const DoubleDouble value : problem.mean) mean.push_back(value.high);
  return mean;
}

py::array view(py::handle owner, const double* data, Index rows, Index columns, Index stride) {
  constexpr Index item = sizeof(double);
  return py::array_t<double>({rows, columns}, {item, stride * item}, data, owner);
}

py::array view(py::handle owner, const Matrix<double>& matrix) {
  return view(owner, matrix.data(), matrix.rows(), matrix.columns(), matrix.rows());
}

template <class Owner>
void add_vector(py::class_<Owner>& type, const char* name, std::vector<double> Owner::* field) {
  type.def_property_readonly(name, [=](const Owner& owner) { return to_python(owner.*field); });
}

void register_problem(py::module_& module) {
  py::class_<Path> path(module, "Path", py::module_local());
  add_vector(path, "center", &Path::center);
  add_vector(path, "levels", &Path::levels);
  path.def_property_readonly(
      "slopes", [](py::handle self) { return view(self, self.cast<const Path&>().slopes); });
  path.def(py::init([](py::handle center, py::handle levels, const Doubles& slopes) {
    return Path{vector_of(center), vector_of(levels), matrix_of(slopes)};
  }));

  py::class_<Standardized> problem(module, "Standardized", py::module_local());
  add_vector(problem, "unit", &Standardized::unit);
  add_vector(problem, "noise", &Standardized::noise);
  add_vector(problem, "penalty_scale", &Standardized::penalty_scale);
  add_vector(problem, "penalty_factor", &Standardized::penalty_factor);
  add_vector(problem, "row_weights", &Standardized::row_weights);
  add_vector(problem, "free_leverage", &Standardized::free_leverage);
  for (const auto& [name, field] : {std::pair{"free_root", &Standardized::free_root},
                                    {"free_loadings", &Standardized::free_loadings},
                                    {"gram", &Standardized::gram},
                                    {"root", &Standardized::root}})
    problem.def_property_readonly(name, [field = field](py::handle self) {
      return view(self, self.cast<const Standardized&>().*field);
    });
  problem.def_readonly("rows", &Standardized::rows)
      .def_readonly("root_weight", &Standardized::root_weight)
      .def_readonly("log_weight", &Standardized::log_weight)
      .def_readonly("error", &Standardized::error)
      .def_readonly("intercept", &Standardized::intercept)
      .def_readonly("constant_response", &Standardized::constant_response)
      .def_property_readonly("wide", &Standardized::wide)
      .def_property_readonly("free_terms", &Standardized::free_terms)
      .def_property_readonly("mean",
                             [](const Standardized& self) { return to_python(rounded_mean(self)); })
      .def_property_readonly("columns",
                             [](py::handle self) {
                               const auto& z = self.cast<const Standardized&>();
                               return view(self, z.column(0), std::ssize(z.row_weights),
                                           z.predictors() + 1, z.height());
                             })
      .def("restore", [](const Standardized& self, const Doubles& theta) {
        return self.restore(matrix_of(theta));
      });
}

py::tuple small_eigen(const Doubles& symmetric) {
  Matrix<double> vectors = matrix_of(symmetric);
  const std::vector<double> values = without_gil([&] { return symmetric_eigen(vectors); });
  return py::make_tuple(to_python(values), to_python(std::move(vectors)));
}

py::tuple fit_elastic_net(HeldSample& held, const py::tuple& scaling, double l1_ratio,
                          py::handle penalties, bool estimate_digits) {
  const ElasticNetOptions options{scaling_of(scaling), l1_ratio, vector_of(penalties),
                                  estimate_digits};
  try {
    ElasticNetPath result = held.run([&] { return elastic_net_path(held.sample, options); });
    return py::make_tuple(to_python(result.penalties), std::move(result.path),
                          to_python(result.digits), to_python(std::move(result.fold_errors)),
                          std::move(result.problem));
  } catch (const NotConverged& failure) {
    py::set_error(py::module_::import("leastwise.errors").attr("ConvergenceError"), failure.what());
    throw py::error_already_set();
  }
}

void register_sample(py::module_& module) {
  py::class_<HeldSample>(module, "Sample", py::module_local())
      .def_static("of_rows", sample_of_rows, py::arg(), py::arg(), py::arg(),
                  py::arg("sparse") = false)
      .def_static("of_moments", sample_of_moments)
      .def_property_readonly("folds", [](const HeldSample& held) { return held.sample.folds(); })
      .def("fold_shares",
           [](const HeldSample& held) { return to_python(held.sample.fold_shares()); })
      .def("standardize",
           [](HeldSample& held, const py::tuple& fields, Index left_out, bool with_root) {
             const Scaling scaling = scaling_of(fields);
             Sample& sample = held.sample;
             return held.run([&] {
               if (with_root) sample.extend();
               return sample.accurately(
                   [&] { return sample.standardize(scaling, left_out, with_root); });
             });
           })
      .def("errors",
           [](HeldSample& held, const Path& path, Index fold) {
             Sample& sample = held.sample;
             return to_python(held.run(
                 [&] { return sample.accurately([&] { return sample.errors(path, fold); }); }));
           })
      .def("elastic_net", fit_elastic_net);
}

void register_spectral(py::module_& module) {
  module.def("symmetric_eigen", small_eigen);
  module.def("solve_ridge", [](const Standardized& problem, double penalty) -> py::object {
    const auto solution = without_gil([&] { return solve_ridge(problem, penalty); });
    if (!solution) return py::none();
    return py::make_tuple(to_python(solution->theta), solution->df, solution->relative_error);
  });
  module.def("ridge_leave_one_out", [](py::handle rows, const Standardized& problem,
                                       const Doubles& directions, const Doubles& coefficients,
                                       const Doubles& filters) {
    const Index rank = filters.shape(0), count = filters.shape(1), p = problem.predictors();
    if (dataset_of(rows).table.width() != p + 1 || directions.size() != p * rank ||
        coefficients.size() != filters.size())
      throw py::value_error("The smoothers do not match the columns.");
    const std::vector<double> center = rounded_mean(problem);
    const Smoothers smoothers{
        center, problem.unit[p],   problem.root_weight, problem.intercept, rank,
        count,  directions.data(), coefficients.data(), filters.data()};
    return to_python(
        on_rows(rows, [&](const Dataset& data) { return leave_one_out(data, smoothers); }));
  });
  module.def("mixture_intervals", [](double df, const Doubles& weights, const Doubles& centers,
                                     const Doubles& scales, double tail, double quantile) {
    if (centers.ndim() != 2 || centers.shape(0) != weights.size() ||
        scales.size() != centers.size())
      throw py::value_error("The components do not match their weights.");
    const StudentMixtures mixtures{df, view_of(weights), centers.shape(1), centers.data(),
                                   scales.data()};
    return to_python(without_gil([&] { return mixture_intervals(mixtures, tail, quantile); }));
  });
  module.def("centred_rows", [](py::handle blocks, const Doubles& center, Index first, Index last) {
    const Table x = table_of(blocks);
    if (center.size() != x.width() || first < 0 || first > last || last > x.rows)
      throw py::value_error("The range or the centre does not match the rows.");
    return to_python(without_gil([&] { return centred_rows(x, view_of(center), first, last); }));
  });
}

const Registration problem(register_problem), sample(register_sample), spectral(register_spectral);

}  // namespace
}  // namespace leastwise::bindings
