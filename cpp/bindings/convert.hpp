// Between Python objects and the core's views and results.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <span>

#include "gil.hpp"
#include "leastwise/moments.hpp"
#include "leastwise/predict.hpp"
#include "leastwise/runtime.hpp"

namespace leastwise::bindings {

namespace py = pybind11;

/// A contiguous, column-major array argument, converted if it is not one already.
template <class T>
using ArrayOf = py::array_t<T, py::array::f_style | py::array::forcecast>;
using Doubles = ArrayOf<double>;

}  // namespace leastwise::bindings

/// Takes an array that is already in the right form as it is, which pybind11's own caster does only
/// after asking NumPy to convert it.
template <>
struct pybind11::detail::type_caster<leastwise::bindings::Doubles> {
  using Array = leastwise::bindings::Doubles;
  static constexpr auto name = handle_type_name<Array>::name;
  template <class U>
  using cast_op_type = movable_cast_op_type<U>;

  bool load(handle source, bool) {
    static const handle native = dtype::of<double>().release();
    constexpr int ready = int{array::f_style} | int{npy_api::NPY_ARRAY_ALIGNED_};
    const bool usable = npy_api::get().PyArray_Check_(source.ptr()) &&
                        array_proxy(source.ptr())->descr == native.ptr() &&
                        check_flags(source.ptr(), ready);
    value = usable ? reinterpret_borrow<Array>(source) : Array::ensure(source);
    return static_cast<bool>(value);
  }

  static handle cast(const handle& source, return_value_policy, handle) { return source.inc_ref(); }
  operator Array&() { return value; }
  operator Array*() { return &value; }
  operator Array&&() && { return std::move(value); }

  // Not the default, which would allocate an empty array.
  Array value = reinterpret_steal<Array>(handle());
};

namespace leastwise::bindings {

template <class T>
std::span<const T> view_of(const ArrayOf<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

/// Views one of the arrays in `Rows`, such as an offset, which must have `length` entries.
Column column_of(py::handle array, Index length);

/// Views a list of blocks (see `inputs/rows.py`), which the caller keeps alive.
Table table_of(py::handle blocks);

/// Views a `Rows`, which the caller keeps alive.
Dataset dataset_of(py::handle rows);

/// Views `center`, `level` and the last rows of `coef` as a function of `predictors` columns.
LinearFunction function_of(const Doubles& center, const Doubles& level, const Doubles& coef,
                           Index predictors);

/// Moments travel as the dictionary of plain values that `lw.Moments` holds.
ExtendedMoments moments_of(const py::dict& state);
py::dict to_python(const ExtendedMoments& moments);

/// A new, writable, column-major array: 1-D, or 2-D if `columns` is given.
py::array_t<double> new_array(Index rows, std::optional<Index> columns = {});

/// Read-only arrays, as fits hold. A large matrix is handed over without a copy.
py::array to_python(std::span<const double> values);
py::array to_python(Matrix<double>&& matrix);
py::tuple to_python(const std::vector<Index>& values);

/// Runs `work(dataset)` without the GIL on a `Rows`, which words the error for a NaN or an infinity.
template <class Work>
auto on_rows(py::handle rows, const Work& work) {
  const Dataset data = dataset_of(rows);
  try {
    return without_gil([&] { return work(data); });
  } catch (const NotFinite& fault) {
    rows.attr("refuse")(fault.column, fault.row, fault.count, fault.is_nan);
    throw;
  }
}

/// Runs `work()` likewise on new rows, whose `Encoder` words the error for an infinity.
template <class Work>
auto on_new_rows(py::handle encoder, const Work& work) {
  try {
    return without_gil(work);
  } catch (const NotFinite& fault) {
    encoder.attr("refuse")(fault.column, fault.row, fault.count, fault.is_nan);
    throw;
  }
}

/// Each binding file defines one of these, with the function that adds its names to the module.
struct Registration {
  explicit Registration(void (*add_to)(py::module_&));
};

void add_registered(py::module_& module);

}  // namespace leastwise::bindings
