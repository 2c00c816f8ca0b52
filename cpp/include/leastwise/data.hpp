// Views of the caller's data, and the matrix type that results come in.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <vector>

namespace leastwise {

using Index = std::int64_t;

/// How a column's values are stored.
enum class Type : std::uint8_t {
  float64,
  float32,
  float16,
  long_double,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  boolean,
};

class SparseMatrix;

struct Effects;

/// One column, read where it lies and converted to float64 on the way. It needs no alignment.
///
/// With `codes` it is a dummy column that is never stored: row i reads as the value (1 if `data`
/// is null) times `codes[i] == level`, and as NaN where the code is negative. With `sparse` it is
/// column `level` of that matrix. Passes cost only the non-zeros of these two kinds.
struct Column {
  const void* data = nullptr;
  Index stride = sizeof(double);  ///< In bytes; may be zero or negative.
  Type type = Type::float64;
  bool byte_swapped = false;
  const std::int32_t* codes = nullptr;
  std::int32_t level = 0;
  const SparseMatrix* sparse = nullptr;
  /// If set, each row is read less the effects of its levels on absorbed column number `effect`.
  const Effects* effects = nullptr;
  std::int32_t effect = 0;
};

/// Columns of equal length. The view owns nothing, and nothing writes through it.
struct Table {
  Index rows = 0;
  std::vector<Column> columns;
  /// If set, row i of the table is stored row `selection[i]`, for i below `rows`.
  const Index* selection = nullptr;

  Index width() const { return static_cast<Index>(columns.size()); }

  /// Appends a dummy column for each level in [first, last), times `values` if given.
  void add_factor(const std::int32_t* codes, std::int32_t first, std::int32_t last,
                  Column values = {});
  /// Appends every column of `matrix`.
  void add_sparse(const SparseMatrix& matrix);

  static Table row_major(const double* data, Index rows, Index columns);
  static Table column_major(const double* data, Index rows, Index columns);
};

/// The rows of a regression.
struct Dataset {
  Table table;  ///< The predictors, then the responses. The bias is not a column.
  Index responses = 1;
  std::optional<Column> weights;  ///< Not negative, and subject to the table's selection.

  Index rows() const { return table.rows; }
  Index predictors() const { return table.width() - responses; }

  /// Appends the response `y`, and takes the weights if there are any.
  static Dataset of(Table predictors, const double* y, const double* weights = nullptr);
};

/// Thrown for NaN or infinity in a table.
struct NotFinite : std::invalid_argument {
  NotFinite(Index column, Index row, Index count, bool is_nan);
  Index column;
  Index row;    ///< The first stored row at fault.
  Index count;  ///< How many rows of this column have the same fault.
  bool is_nan;
};

/// Thrown, before anything is allocated, for a problem whose matrices cannot fit in memory.
struct TooLarge : std::length_error {
  using std::length_error::length_error;
};

namespace detail {

void* allocate_zeros(std::size_t bytes);
void release(void* memory) noexcept;

/// Aligns to cache lines. Large blocks come as huge pages, which the system zeroes when first
/// touched, so elements need no constructing.
template <class T>
struct Allocator {
  using value_type = T;
  Allocator() = default;
  template <class U>
  Allocator(const Allocator<U>&) {}
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_zeros(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t) { release(memory); }
  template <class U>
  void construct(U*) {}
  bool operator==(const Allocator&) const { return true; }
};

}  // namespace detail

/// A dense column-major matrix of numbers, which start at zero.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns)
      : rows_(rows), columns_(columns), values_(static_cast<std::size_t>(rows * columns)) {}

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index size() const { return static_cast<Index>(values_.size()); }
  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  T* column(Index j) { return data() + j * rows_; }
  const T* column(Index j) const { return data() + j * rows_; }
  T& operator()(Index i, Index j) { return column(j)[i]; }
  const T& operator()(Index i, Index j) const { return column(j)[i]; }

  /// Keeps the top left corner, in place.
  void crop(Index rows, Index columns) {
    if (rows < rows_)
      for (Index j = 1; j < columns; ++j) std::copy(column(j), column(j) + rows, data() + j * rows);
    rows_ = rows;
    columns_ = columns;
    values_.resize(static_cast<std::size_t>(rows * columns));
  }

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  std::vector<T, detail::Allocator<T>> values_;
};

/// An unevaluated sum of two doubles, which holds about 32 digits.
struct DoubleDouble {
  constexpr DoubleDouble(double high = 0, double low = 0) : high(high), low(low) {}
  explicit constexpr operator double() const { return high; }
  double high;
  double low;
};

}  // namespace leastwise
