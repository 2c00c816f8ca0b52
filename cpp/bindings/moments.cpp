// Moments, which Python holds and merges in double-double.
#include <cmath>

#include "convert.hpp"
#include "leastwise/cross_validation.hpp"
#include "records.hpp"

namespace leastwise::bindings {
namespace {

using Extended = std::vector<DoubleDouble>;

/// A row of high parts and a row of low parts.
py::object halves_of(const Extended& values) {
  return Doubles({Index{2}, Index{std::ssize(values)}},
                 reinterpret_cast<const double*>(values.data()));
}

Extended from_halves(py::handle given) {
  const auto array = given.cast<Doubles>();
  Extended values(array.size() / 2);
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = {array.data()[2 * i], array.data()[2 * i + 1]};
  return values;
}

/// The lower triangle, column by column.
py::object packed_products(const ExtendedMoments& moments, py::handle) {
  Extended triangle;
  for (Index j = 0; j < moments.width(); ++j)
    triangle.insert(triangle.end(), &moments.products(j, j), moments.products.column(j + 1));
  return halves_of(triangle);
}

void unpack_products(ExtendedMoments& moments, py::handle given) {
  const Extended triangle = from_halves(given);
  const auto width = static_cast<Index>(std::sqrt(2.0 * static_cast<double>(triangle.size())));
  if (width * (width + 1) / 2 != std::ssize(triangle))
    throw py::value_error("The moments' products have the wrong size.");
  moments.products = {width, width};
  for (Index j = 0, next = 0; j < width; next += width - j++)
    std::copy_n(&triangle[next], width - j, &moments.products(j, j));
}

void check(const ExtendedMoments& m) {
  const std::size_t width = m.mean.size();
  if (m.scale.size() != width || m.error.size() != width || m.noise.size() != width ||
      m.products.rows() != m.width())
    throw py::value_error("The moments' parts have the wrong size.");
  if (m.rows < 0 || (m.rows > 0 && (m.responses < 1 || m.responses > m.width())))
    throw py::value_error("The moments' counts are impossible.");
}

/// The moments keep their `error`, so whatever is fitted from them knows their true precision.
ExtendedMoments widen(const Moments<double>& moments) {
  const Index width = moments.width();
  Matrix<DoubleDouble> products(width, width);
  std::copy_n(moments.products.data(), moments.products.size(), products.data());
  return {moments.rows,         moments.responses, moments.weight, moments.log_weight,
          moments.weight_scale, moments.scale,     moments.mean,   std::move(products),
          moments.error,        moments.noise};
}

void register_record(py::module_& module) {
  using M = ExtendedMoments;
  Record<M>(module, "Moments", check)
      .field("rows", &M::rows)
      .field("responses", &M::responses)
      .field(
          "weight", [](const M& m, py::handle) { return Doubles(2, &m.weight.high); },
          [](M& m, py::handle given) { m.weight = from_halves(given).at(0); })
      .field("log_weight", &M::log_weight)
      .field("weight_scale", &M::weight_scale)
      .field("scale", &M::scale)
      .field(
          "mean", [](const M& m, py::handle) { return halves_of(m.mean); },
          [](M& m, py::handle given) { m.mean = from_halves(given); })
      .field("products", packed_products, unpack_products)
      .field("error", &M::error)
      .field("noise", &M::noise)
      .def("__add__",
           [](M total, const M& other) {
             merge(total, other);
             return total;
           })
      .def("take_columns", [](const M& m, const ArrayOf<Index>& places, Index responses) {
        return take_columns(m, view_of(places), responses);
      });
}

void register_sums(py::module_& module) {
  module.def("float64_moments", [](py::handle rows) {
    return on_rows(rows, [](const Dataset& data) { return widen(compute_moments<double>(data)); });
  });
  module.def("moments", [](py::handle rows) {
    return on_rows(rows, [](const Dataset& data) { return compute_moments<DoubleDouble>(data); });
  });
  module.def("moments_by_group", [](py::handle rows, const Codes& groups, Index count) {
    const std::int32_t* codes = per_row(groups, dataset_of(rows).rows());
    return list_of(on_rows(rows, [&](const Dataset& data) {
      return compute_moments<DoubleDouble>(data, codes, count);
    }));
  });
  module.def("rows_with_gaps", [](py::handle rows) {
    const auto flags =
        on_rows(rows, [](const Dataset& data) { return rows_with_gaps(data.table); });
    return py::array(py::dtype::of<bool>(), std::ssize(flags),
                     static_cast<const void*>(flags.data()));
  });
  module.def("copy_values", [](py::handle rows) {
    return to_python(on_rows(rows, [](const Dataset& data) { return copy_values(data.table); }));
  });
  module.def("require_finite", [](py::handle rows) {
    on_rows(rows, [](const Dataset& data) { require_finite(data.table); });
  });
}

const Registration record(register_record, Registration::first), summing(register_sums);

}  // namespace
}  // namespace leastwise::bindings
