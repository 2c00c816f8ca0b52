// The sums of one batch, in forms that merge with those of other batches.
#include "arguments.hpp"
#include "leastwise/covariance.hpp"

namespace leastwise::bindings {
namespace {

void register_streams(py::module_& module) {
  module.def("take_columns",
             [](const py::dict& moments, const ArrayOf<Index>& places, Index responses) {
               return to_python(take_columns(moments_of(moments), view_of(places), responses));
             });
  module.def("moments_by_group", [](py::handle rows, const Codes& groups, Index count) {
    if (groups.size() != dataset_of(rows).rows())
      throw py::value_error("The groups do not match the rows.");
    const std::int32_t* codes = groups.data();
    py::list states;
    for (const ExtendedMoments& moments : on_rows(rows, [&](const Dataset& data) {
           return compute_moments<DoubleDouble>(data, codes, count);
         }))
      states.append(moments.rows ? py::object(to_python(moments)) : py::none());
    return states;
  });
  module.def("cluster_sums", [](py::handle rows, const Doubles& center, const Doubles& scores,
                                const Codes& clusters, Index count) {
    const Table x = predictors_of(rows);
    const auto codes = view_of(clusters);
    if (center.size() != x.width() || scores.size() != x.rows || std::ssize(codes) != x.rows ||
        std::any_of(codes.begin(), codes.end(), [=](auto g) { return g >= count; }))
      throw py::value_error("The clusters do not match the rows.");
    return to_python(without_gil(
        [&] { return cluster_sums(x, view_of(center), scores.data(), codes.data(), count); }));
  });
  // The rows of all blocks, one after another, are added up by their groups.
  module.def("sum_rows_by_group", [](const py::list& blocks, const Codes& groups, Index count) {
    using RowMajor = py::array_t<double, py::array::c_style>;
    const Index width = blocks[0].cast<RowMajor>().shape(1);
    RowMajor totals({count, width});
    double* const out = totals.mutable_data();
    std::fill_n(out, totals.size(), 0.0);
    auto codes = view_of(groups);
    for (const py::handle item : blocks) {
      const auto block = item.cast<RowMajor>();
      const Index rows = block.shape(0);
      if (block.shape(1) != width || rows > std::ssize(codes) ||
          std::any_of(codes.begin(), codes.begin() + rows,
                      [=](auto g) { return g < 0 || g >= count; }))
        throw py::value_error("The groups do not match the rows.");
      const double* row = block.data();
      for (Index i = 0; i < rows; ++i, row += width)
        for (Index j = 0; j < width; ++j) out[codes[i] * width + j] += row[j];
      codes = codes.subspan(rows);
    }
    return totals;
  });
}

const Registration registration(register_streams);

}  // namespace
}  // namespace leastwise::bindings
