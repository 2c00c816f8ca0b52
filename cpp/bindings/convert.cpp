#include "convert.hpp"

#include <bit>
#include <cstring>

namespace leastwise::bindings {
namespace {

constexpr Index unknown = -1;

Type type_of(const py::dtype& dtype) {
  const int width = std::countr_zero(static_cast<unsigned>(dtype.itemsize()));
  constexpr Type signed_types[] = {Type::int8, Type::int16, Type::int32, Type::int64};
  constexpr Type unsigned_types[] = {Type::uint8, Type::uint16, Type::uint32, Type::uint64};
  switch (dtype.kind()) {
    case 'f':
      return width == 3              ? Type::float64
             : dtype.itemsize() == 4 ? Type::float32
             : width == 1            ? Type::float16
                                     : Type::long_double;
    case 'i': return signed_types[width];
    case 'u': return unsigned_types[width];
    case 'b': return Type::boolean;
    default: throw py::type_error("The core reads only real numbers.");
  }
}

py::array array_of(py::handle object) {
  if (!py::isinstance<py::array>(object)) throw py::type_error("The core expected an array.");
  return py::reinterpret_borrow<py::array>(object);
}

void match_length(Index& length, Index found) {
  if (length != unknown && length != found) throw py::value_error("The columns differ in length.");
  length = found;
}

Column first_column(const py::array& array, Index& length) {
  if (array.ndim() < 1 || array.ndim() > 2)
    throw py::value_error("The core expected 1 or 2 dimensions.");
  match_length(length, array.shape(0));
  const py::dtype dtype = array.dtype();
  const char foreign = std::endian::native == std::endian::little ? '>' : '<';
  return {array.data(), array.strides(0), type_of(dtype), dtype.byteorder() == foreign};
}

template <class T>
std::span<const T> contiguous(py::handle object) {
  if (!py::isinstance<py::array_t<T, py::array::c_style>>(object))
    throw py::type_error("The core expected contiguous integers of another width.");
  const auto array = py::reinterpret_borrow<py::array>(object);
  return {static_cast<const T*>(array.data()), static_cast<std::size_t>(array.size())};
}

void append_block(py::handle block, Index& length, std::vector<Column>& columns) {
  if (py::isinstance<py::tuple>(block)) {
    const auto indicators = py::reinterpret_borrow<py::tuple>(block);
    Column column =
        indicators[2].is_none() ? Column{} : first_column(array_of(indicators[2]), length);
    const auto codes = contiguous<std::int32_t>(indicators[0]);
    match_length(length, std::ssize(codes));
    column.codes = codes.data();
    for (const py::handle level : indicators[1]) {
      column.level = level.cast<std::int32_t>();
      columns.push_back(column);
    }
    return;
  }
  const py::array array = array_of(block);
  Column column = first_column(array, length);
  if (array.ndim() == 1) return columns.push_back(column);
  if (columns.empty()) columns.reserve(array.shape(1) + 1);
  const char* start = static_cast<const char*>(column.data);
  for (Index j = 0, count = array.shape(1), step = array.strides(1); j < count; ++j) {
    column.data = start + j * step;
    columns.push_back(column);
  }
}

py::array allocate(Index rows, std::optional<Index> columns, void* data = nullptr) {
  // pybind11's own constructors build the shape and strides on the heap, which tiny fits notice.
  static const py::handle float64 = py::dtype::of<double>().release();
  const auto& numpy = py::detail::npy_api::get();
  Py_intptr_t shape[] = {static_cast<Py_intptr_t>(rows),
                         static_cast<Py_intptr_t>(columns.value_or(1))};
  PyObject* array =
      numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, float64.inc_ref().ptr(), columns ? 2 : 1,
                                  shape, nullptr, data, py::array::f_style, nullptr);
  if (!array) throw py::error_already_set();
  return py::reinterpret_steal<py::array>(array);
}

py::array frozen_copy(const void* values, Index rows, std::optional<Index> columns = {}) {
  py::array array = allocate(rows, columns);
  if (const Index count = rows * columns.value_or(1))
    std::memcpy(array.mutable_data(), values, count * sizeof(double));
  py::detail::array_proxy(array.ptr())->flags &= ~py::detail::npy_api::NPY_ARRAY_WRITEABLE_;
  return array;
}

template <class T>
void copy_field(const py::dict& state, const char* name, T* to, Index count) {
  const auto array = state[name].cast<Doubles>();
  if (array.nbytes() != count * Index{sizeof(T)})
    throw py::value_error(std::string("The moments' ") + name + " has the wrong size.");
  std::memcpy(static_cast<void*>(to), array.data(), array.nbytes());
}

std::vector<void (*)(py::module_&)>& registered() {
  static std::vector<void (*)(py::module_&)> functions;
  return functions;
}

}  // namespace

Column column_of(py::handle array, Index length) { return first_column(array_of(array), length); }

Table table_of(py::handle blocks) {
  Table table{unknown, {}};
  for (const py::handle block : py::reinterpret_borrow<py::object>(blocks).cast<py::list>())
    append_block(block, table.rows, table.columns);
  return table;
}

Dataset dataset_of(py::handle rows) {
  const auto fields = py::reinterpret_borrow<py::object>(rows).cast<py::tuple>();
  Dataset data{table_of(fields[0]), 0, {}};
  const Index predictors = data.table.width();
  append_block(fields[1], data.table.rows, data.table.columns);
  data.responses = data.table.width() - predictors;
  if (!fields[2].is_none()) data.weights = column_of(fields[2], data.rows());
  if (!fields[3].is_none()) {
    const auto selection = contiguous<Index>(fields[3]);
    if (std::any_of(selection.begin(), selection.end(),
                    [&](Index i) { return i < 0 || i >= data.rows(); }))
      throw py::index_error("A selected row does not exist.");
    data.table.selection = selection.data();
    data.table.rows = std::ssize(selection);
  }
  return data;
}

LinearFunction function_of(const Doubles& center, const Doubles& level, const Doubles& coef,
                           Index predictors) {
  const Index terms = coef.ndim() > 0 ? coef.shape(0) : -1;
  if (center.size() != predictors || terms < predictors || coef.size() != terms * level.size())
    throw py::value_error("The coefficients do not match the columns.");
  return {view_of(center), view_of(level), coef.data() + terms - predictors, terms};
}

ExtendedMoments moments_of(const py::dict& state) {
  ExtendedMoments moments;
  const Index width = py::len(state["scale"]);
  moments.rows = state["rows"].cast<Index>();
  moments.responses = state["responses"].cast<Index>();
  if (moments.rows < 0 || moments.responses < 1 || moments.responses > width)
    throw py::value_error("The moments' counts are impossible.");
  moments.log_weight = state["log_weight"].cast<double>();
  moments.weight_scale = state["weight_scale"].cast<double>();
  copy_field(state, "weight", &moments.weight, 1);
  for (auto [name, values] :
       {std::pair{"scale", &moments.scale}, {"error", &moments.error}, {"noise", &moments.noise}}) {
    values->resize(width);
    copy_field(state, name, values->data(), width);
  }
  moments.mean.resize(width);
  copy_field(state, "mean", moments.mean.data(), width);
  const auto triangle = state["products"].cast<Doubles>();
  if (triangle.size() != width * (width + 1))
    throw py::value_error("The moments' products have the wrong size.");
  moments.products = {width, width};
  const double* next = triangle.data();
  for (Index j = 0; j < width; ++j)
    for (Index i = j; i < width; ++i, next += 2) moments.products(i, j) = {next[0], next[1]};
  return moments;
}

py::dict to_python(const ExtendedMoments& moments) {
  using namespace py::literals;
  const Index width = moments.width();
  std::vector<DoubleDouble> triangle;
  for (Index j = 0; j < width; ++j)
    triangle.insert(triangle.end(), &moments.products(j, j), moments.products.column(j + 1));
  return py::dict("rows"_a = moments.rows, "responses"_a = moments.responses,
                  "weight"_a = frozen_copy(&moments.weight, 2), "log_weight"_a = moments.log_weight,
                  "weight_scale"_a = moments.weight_scale, "scale"_a = to_python(moments.scale),
                  "mean"_a = frozen_copy(moments.mean.data(), 2, width),
                  "products"_a = frozen_copy(triangle.data(), 2, std::ssize(triangle)),
                  "error"_a = to_python(moments.error), "noise"_a = to_python(moments.noise));
}

py::array_t<double> new_array(Index rows, std::optional<Index> columns) {
  return py::reinterpret_steal<py::array_t<double>>(allocate(rows, columns).release());
}

py::array to_python(std::span<const double> values) {
  return frozen_copy(values.data(), std::ssize(values));
}

py::array to_python(Matrix<double>&& matrix) {
  if (matrix.size() < 4096) return frozen_copy(matrix.data(), matrix.rows(), matrix.columns());
  auto* owned = new Matrix<double>(std::move(matrix));
  py::capsule owner(owned, [](void* pointer) { delete static_cast<Matrix<double>*>(pointer); });
  py::array array = allocate(owned->rows(), owned->columns(), owned->data());
  py::detail::npy_api::get().PyArray_SetBaseObject_(array.ptr(), owner.release().ptr());
  return array;
}

py::tuple to_python(const std::vector<Index>& values) {
  py::tuple tuple(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) tuple[i] = values[i];
  return tuple;
}

Registration::Registration(void (*add_to)(py::module_&)) { registered().push_back(add_to); }

void add_registered(py::module_& module) {
  for (const auto add_to : registered()) add_to(module);
}

}  // namespace leastwise::bindings
