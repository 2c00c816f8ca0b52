#include "arrays.hpp"

namespace leastwise::bindings {
namespace {

py::array read_only(py::array array) {
  array.attr("setflags")(false);
  return array;
}

}  // namespace

Matrix<double> matrix_of(py::handle values) {
  const auto array = values.cast<Doubles>();
  if (array.ndim() != 1 && array.ndim() != 2) throw py::value_error("The core expected a matrix.");
  Matrix<double> matrix(array.shape(0), array.ndim() == 2 ? array.shape(1) : 1);
  std::copy_n(array.data(), matrix.size(), matrix.data());
  return matrix;
}

Doubles new_array(Index rows, std::optional<Index> columns) {
  return columns ? Doubles({rows, *columns}) : Doubles(rows);
}

py::array to_python(std::span<const double> values) {
  return read_only(Doubles(std::ssize(values), values.data()));
}

py::array to_python(const std::vector<Index>& values) {
  return read_only(ArrayOf<Index>(std::ssize(values), values.data()));
}

py::array to_python(Matrix<double>&& matrix) {
  auto* owned = new Matrix<double>(std::move(matrix));
  const py::capsule owner(owned, [](void* held) { delete static_cast<Matrix<double>*>(held); });
  return Doubles({owned->rows(), owned->columns()}, owned->data(), owner);
}

py::array view_of(const Matrix<double>& matrix, py::handle owner) {
  // Without an owner NumPy copies, so that a few coefficients do not keep a whole fit alive.
  const py::handle base = matrix.size() < 4096 ? py::handle() : owner;
  return read_only(Doubles({matrix.rows(), matrix.columns()}, matrix.data(), base));
}

}  // namespace leastwise::bindings
