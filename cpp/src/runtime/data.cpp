#include "leastwise/data.hpp"

#include <string>

namespace leastwise {
namespace {

Table strided(const double* data, Index rows, Index columns, Index row_step, Index column_step) {
  Table table;
  table.rows = rows;
  for (Index j = 0; j < columns; ++j)
    table.columns.push_back({data + j * column_step, row_step * Index{sizeof(double)}});
  return table;
}

}  // namespace

Table Table::row_major(const double* data, Index rows, Index columns) {
  return strided(data, rows, columns, columns, 1);
}

Table Table::column_major(const double* data, Index rows, Index columns) {
  return strided(data, rows, columns, 1, rows);
}

void Table::add_factor(const std::int32_t* codes, std::int32_t first, std::int32_t last,
                       Column values) {
  values.codes = codes;
  for (values.level = first; values.level < last; ++values.level) columns.push_back(values);
}

Dataset Dataset::of(Table predictors, const double* y, const double* weights) {
  Dataset data;
  data.table = std::move(predictors);
  data.table.columns.push_back({y});
  if (weights) data.weights = Column{weights};
  return data;
}

NotFinite::NotFinite(Index column, Index row, Index count, bool is_nan)
    : std::invalid_argument("column " + std::to_string(column) + " is " +
                            (is_nan ? "NaN" : "infinite") + " in row " + std::to_string(row)),
      column(column),
      row(row),
      count(count),
      is_nan(is_nan) {}

}  // namespace leastwise
