#include "convert.hpp"
#include "leastwise/labels.hpp"
#include "leastwise/screening.hpp"

namespace leastwise::bindings {
namespace {

void register_tables(py::module_& module) {
  module.def("code_labels", [](const py::array& labels) {
    if (labels.ndim() != 1) throw py::value_error("The core expected one dimension.");
    const Index count = labels.shape(0), stride = labels.strides(0), size = labels.itemsize();
    const void* data = labels.data();
    Codes codes(count);
    std::int32_t* out = codes.mutable_data();
    const auto first_rows =
        without_gil([&] { return code_labels(data, count, stride, size, out); });
    return py::make_tuple(codes, py::array_t<Index>(std::ssize(first_rows), first_rows.data()));
  });
  module.def("rank_integers", [](const py::array& integers) {
    const Column column = column_of(integers, integers.size());
    Codes codes(integers.size());
    std::int32_t* out = codes.mutable_data();
    const Index count = codes.size();
    return py::make_tuple(
        codes, to_python(without_gil([&] { return rank_integers(column, count, out); })));
  });
  module.def("used_levels", [](const Codes& codes, Index levels) {
    const std::vector<std::uint8_t> used = used_levels(view_of(codes), levels);
    return py::array(py::dtype::of<bool>(), levels, used.data());
  });
  // NumPy's own indexing would first widen the codes to 64 bits.
  module.def("recode", [](const Codes& codes, const Codes& new_codes) {
    Codes result(codes.size());
    const auto known = static_cast<std::size_t>(new_codes.size());
    std::transform(codes.data(), codes.data() + codes.size(), result.mutable_data(),
                   [known, table = new_codes.data()](std::int32_t code) {
                     return static_cast<std::size_t>(code) < known ? table[code] : -1;
                   });
    return result;
  });
  module.def("columns_not_finite", [](py::handle blocks) {
    const Table table = table_of(blocks);
    return to_python(without_gil([&] { return columns_not_finite(table); })).attr("tolist")();
  });
  module.def("all_positive", [](py::handle blocks) { return all_positive(table_of(blocks)); });
  module.def("find_totals", [](py::handle blocks) { return find_totals(table_of(blocks)); });
}

const Registration tables(register_tables);

}  // namespace
}  // namespace leastwise::bindings
