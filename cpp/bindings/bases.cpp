#include "leastwise/bases.hpp"

#include "convert.hpp"

namespace leastwise::bindings {
namespace {

void register_bases(py::module_& module) {
  module.def("find_recurrence", [](const Doubles& x, const Doubles& counts, double origin,
                                   Index degree) {
    if (x.size() == 0 || (counts.size() && counts.size() != x.size()))
      throw py::value_error("The core expected values, and a count for each or none.");
    const Recurrence found =
        without_gil([&] { return find_recurrence(view_of(x), view_of(counts), origin, degree); });
    return py::make_tuple(found.unit, to_python(found.a), to_python(found.b));
  });
  module.def("evaluate_polynomials", [](const Doubles& x, double origin, double unit,
                                        const Doubles& a, const Doubles& b, double first) {
    if (a.size() != b.size()) throw py::value_error("The recurrence's parts differ in length.");
    const Recurrence recurrence{origin, unit, vector_of(a), vector_of(b)};
    auto result = new_array(x.size(), b.size());
    double* out = result.mutable_data();
    without_gil([&] { evaluate_polynomials(view_of(x), recurrence, first, out); });
    return result;
  });
  module.def("evaluate_splines", [](const Doubles& x, const Doubles& knots, Index degree) {
    if (degree < 1 || degree > most_spline_degree || knots.size() < 2 * degree + 2)
      throw py::value_error("The knots do not match the spline's degree.");
    auto result = new_array(x.size(), knots.size() - degree - 2);
    double* out = result.mutable_data();
    without_gil([&] { evaluate_splines(view_of(x), view_of(knots), degree, out); });
    return result;
  });
}

const Registration bases(register_bases);

}  // namespace
}  // namespace leastwise::bindings
