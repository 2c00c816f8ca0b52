#include "sparse.hpp"

#include "convert.hpp"

namespace leastwise::bindings {
namespace {

/// The arrays are contiguous, aligned and in native order, and the integers have one type.
HeldSparse hold(const py::array& starts, const py::array& indices, const py::array& values,
                Index rows, Index columns, bool by_rows) {
  const Index count = by_rows ? rows : columns;
  if (starts.ndim() != 1 || indices.ndim() != 1 || values.ndim() != 1 ||
      starts.size() != count + 1 || indices.size() != values.size())
    throw py::value_error(
        "The sparse matrix is malformed: the lengths of its arrays do not match its shape.");
  const Lines lines{starts.data(),
                    indices.data(),
                    values.data(),
                    column_of(indices, indices.size()).type,
                    column_of(values, values.size()).type,
                    count,
                    by_rows ? columns : rows,
                    indices.size()};
  const auto order = by_rows ? SparseMatrix::Order::by_rows : SparseMatrix::Order::by_columns;
  return {starts, indices, values, without_gil([&] { return SparseMatrix(order, lines); })};
}

void register_sparse(py::module_& module) {
  py::class_<HeldSparse>(module, "SparseMatrix", py::module_local()).def(py::init(&hold));
  module.def("wants_products", [](py::handle blocks) { return wants_products(table_of(blocks)); });
  module.def("gram_width", [](py::handle blocks) { return gram_width(table_of(blocks)); });
  module.attr("WIDEST_GRAM") = widest_gram;
}

const Registration sparse(register_sparse);

}  // namespace
}  // namespace leastwise::bindings
