#include "kernels/survey.hpp"

#include <string>

#include "kernels/design.hpp"
#include "leastwise/moments.hpp"

namespace leastwise {
namespace {

using simd::Vec;

Index stored_row(const Table& table, Index row) {
  return table.selection ? table.selection[row] : row;
}

struct Faults {
  Index first = -1;
  Index count = 0;

  void add(Index row, Index more = 1) {
    if (count == 0) first = row;
    count += more;
  }
};

struct Findings {
  double largest = 0;
  Faults nans;
  Faults infinities;
};

/// Marks the rows with NaN in `gap_flags`, if given.
std::vector<double> survey(const Table& table, Gaps gaps, std::uint8_t* gap_flags) {
  const Design design(table, Layout(table));
  std::vector<Findings> total(table.width());
  design.sweep(0, 5 * design.slots())
      .reduce(
          [&](const Chunk& chunk) {
            std::vector<Findings> found(table.width());
            const auto note_fault = [&](Index row, Index j, double value) {
              (std::isnan(value) ? found[j].nans : found[j].infinities).add(row);
              if (gap_flags) gap_flags[row] = 1;
            };
            const Panel panel(chunk.panel_rows, design.dense_width());
            Entries entries;
            chunk.for_each_panel([&](Index first, Index rows) {
              const PanelView view = panel.view(rows);
              design.read(first, view, entries);
              for (Index k = 0; k < view.width; ++k) {
                const Index j = design.dense()[k];
                const double* values = view.column(k);
                Vec largest{};
                simd::Bits unusual{};
                for (Index i = 0; i < padded(rows); i += simd::lanes) {
                  const Vec size = simd::abs(simd::load(values + i));
                  largest = simd::max(size, largest);
                  unusual |= ~(size < HUGE_VAL);
                }
                found[j].largest = std::max(found[j].largest, simd::largest(largest));
                if (simd::sum((Vec)unusual) == 0) continue;
                for (Index i = 0; i < rows; ++i)
                  if (!std::isfinite(values[i])) note_fault(first + i, j, values[i]);
              }
              entries.for_each([&](Index i, Index slot, double value) {
                const Index j = design.sparse()[slot];
                found[j].largest = std::max(found[j].largest, std::abs(value));
                if (!std::isfinite(value)) note_fault(first + i, j, value);
              });
            });
            return found;
          },
          [&](const std::vector<Findings>& found) {
            for (Index j = 0; j < table.width(); ++j) {
              total[j].largest = std::max(total[j].largest, found[j].largest);
              total[j].nans.add(found[j].nans.first, found[j].nans.count);
              total[j].infinities.add(found[j].infinities.first, found[j].infinities.count);
            }
          });

  std::vector<double> largest;
  for (Index j = 0; j < table.width(); ++j) {
    const bool is_nan = total[j].infinities.count == 0;
    const Faults& faults = is_nan ? total[j].nans : total[j].infinities;
    if (faults.count > 0 && !(is_nan && gaps == Gaps::allow))
      throw NotFinite(j, stored_row(table, faults.first), faults.count, is_nan);
    largest.push_back(total[j].largest);
  }
  return largest;
}

}  // namespace

std::vector<double> survey(const Table& table, Gaps gaps) { return survey(table, gaps, nullptr); }

std::vector<std::uint8_t> rows_with_gaps(const Table& table) {
  std::vector<std::uint8_t> flags(table.rows);
  survey(table, Gaps::allow, flags.data());
  return flags;
}

Matrix<double> copy_values(const Table& table) {
  survey(table);
  Matrix<double> values(table.rows, table.width());
  const Chunk all{0, table.rows, 256};
  const Reader reader(table);
  const Panel panel(all.panel_rows, table.width());
  all.for_each_panel([&](Index first, Index rows) {
    const PanelView view = panel.view(rows);
    reader.read(first, view);
    for (Index j = 0; j < view.width; ++j) std::copy_n(view.column(j), rows, &values(first, j));
  });
  return values;
}

double survey_weights(const Dataset& data) {
  if (!data.weights) return 1;
  const Chunk all{0, data.rows(), 4096};
  const Scratch weights(all.panel_rows);
  double largest = 0;
  all.for_each_panel([&](Index first, Index rows) {
    check_interrupt();
    read_column(data.table, *data.weights, first, rows, weights.data());
    for (Index i = 0; i < rows; ++i) {
      const double weight = weights.data()[i];
      if (!(weight >= 0 && weight < HUGE_VAL))
        throw std::invalid_argument("weights must be finite and not negative, but row " +
                                    std::to_string(stored_row(data.table, first + i)) + " has " +
                                    std::to_string(weight) + ".");
      largest = std::max(largest, weight);
    }
  });
  return largest;
}

}  // namespace leastwise
