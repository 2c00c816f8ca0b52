#include "leastwise/null_space.hpp"

#include "kernels/design.hpp"
#include "kernels/noise.hpp"

namespace leastwise {
namespace {

/// The null space by predictor, so that a function costs only its own non-zeros.
struct Dependencies {
  struct Entry {
    Index vector;
    double value, error, center;
  };
  /// A function's product with one null vector, and how large rounding could make that.
  struct Product {
    double value = 0, tolerance = 0;
    bool is_broken() const { return std::abs(value) > tolerance; }
  };

  Dependencies(const NullSpace& null, Index predictors) : by_column(predictors) {
    for (Index k = 0; k < null.size(); ++k) {
      Product product{0, null.tolerances[k]};
      for (Index e = null.begin(k); e < null.ends[k]; ++e) {
        if (null.columns[e] >= predictors)
          throw std::invalid_argument("The null space has other columns than these.");
        by_column[null.columns[e]].push_back({k, null.values[e], null.errors[e], null.centers[e]});
        product.value -= null.values[e] * null.centers[e];
        product.tolerance += null.errors[e] * std::abs(null.centers[e]);
      }
      of_bias.push_back(product);
      broken_by_bias += product.is_broken();
    }
  }

  std::vector<std::vector<Entry>> by_column;
  std::vector<Product> of_bias;
  Index broken_by_bias = 0;
};

/// Judges one function after another.
class Judge {
 public:
  explicit Judge(const Dependencies& dependencies)
      : all_(dependencies), products_(all_.of_bias.size()), is_touched_(all_.of_bias.size()) {}

  void start(double bias) {
    for (const Index k : touched_) is_touched_[k] = false;
    touched_.clear();
    bias_ = bias;
  }

  /// `noise` is the relative rounding of `x`.
  void add(Index column, double x, double noise) {
    if (x == 0) return;
    for (const auto& [k, value, error, center] : all_.by_column[column]) {
      Dependencies::Product& product = products_[k];
      if (!std::exchange(is_touched_[k], true)) {
        touched_.push_back(k);
        product = {bias_ * all_.of_bias[k].value, std::abs(bias_) * all_.of_bias[k].tolerance};
      }
      product.value += value * x;
      product.tolerance += error * (std::abs(x - bias_ * center) - std::abs(bias_ * center)) +
                           noise * std::abs(value * x);
    }
  }

  bool is_estimable() const {
    Index mended = 0;
    for (const Index k : touched_) {
      if (products_[k].is_broken()) return false;
      mended += all_.of_bias[k].is_broken();
    }
    return bias_ == 0 || mended == all_.broken_by_bias;
  }

 private:
  const Dependencies& all_;
  double bias_ = 0;
  std::vector<Dependencies::Product> products_;
  std::vector<std::uint8_t> is_touched_;
  std::vector<Index> touched_;
};

}  // namespace

void NullSpace::append(const NullSpace& other, Index vector, const std::vector<Index>& places) {
  for (Index e = other.begin(vector); e < other.ends[vector]; ++e) {
    columns.push_back(places[other.columns[e]]);
    values.push_back(other.values[e]);
    errors.push_back(other.errors[e]);
    centers.push_back(other.centers[e]);
  }
  ends.push_back(std::ssize(columns));
  tolerances.push_back(other.tolerances[vector]);
}

void estimable_rows(const Table& x, const NullSpace& null_space, bool* out) {
  const Dependencies dependencies(null_space, x.width());
  Table involved{x.rows, {}, x.selection};
  std::vector<Index> places;
  for (Index j = 0; j < x.width(); ++j) {
    if (dependencies.by_column[j].empty()) continue;
    involved.columns.push_back(x.columns[j]);
    places.push_back(j);
  }
  if (places.empty()) return void(std::fill_n(out, x.rows, true));
  const std::vector<double> noise = column_noise(involved);
  const Design design(involved, Layout(involved));
  design.sweep(32.0 * static_cast<double>(design.dense_width())).for_each([&](const Chunk& chunk) {
    const Panel panel(chunk.panel_rows, design.dense_width());
    Entries entries;
    Judge judge(dependencies);
    const auto add = [&](Index j, double value) { judge.add(places[j], value, noise[j]); };
    chunk.for_each_panel([&](Index first, Index rows) {
      const PanelView view = panel.view(rows);
      design.read(first, view, entries);
      for (Index i = 0; i < rows; ++i) {
        judge.start(1);
        for (Index j = 0; j < design.dense_width(); ++j) add(design.dense()[j], view.column(j)[i]);
        for (Index e = 0; design.slots() > 0 && e < std::ssize(entries.slots(i)); ++e)
          add(design.sparse()[entries.slots(i)[e]], entries.values(i)[e]);
        out[first + i] = judge.is_estimable();
      }
    });
  });
}

void estimable_functions(const Matrix<double>& functions, bool intercept,
                         const NullSpace& null_space, bool* out) {
  const Index predictors = functions.rows() - intercept;
  const Dependencies dependencies(null_space, predictors);
  Judge judge(dependencies);
  for (Index k = 0; k < functions.columns(); ++k) {
    judge.start(intercept ? functions(0, k) : 0);
    for (Index j = 0; j < predictors; ++j)
      judge.add(j, functions(intercept + j, k), 4 * std::numeric_limits<double>::epsilon());
    out[k] = judge.is_estimable();
  }
}

}  // namespace leastwise
