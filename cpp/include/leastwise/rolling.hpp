// A least-squares fit for each row, from the window that ends with it.
#pragma once

#include "leastwise/timeline.hpp"

namespace leastwise {

/// Which rows each window holds. Rows of equal time share a window.
struct Windows {
  Timeline timeline;
  /// A window holds the times after `time − length`. Zero means all of them.
  Index length = 0;
  /// In place of a length: for each row, the latest time that is too early for its window.
  const Index* cutoffs = nullptr;
  /// A row's weight halves at this age. Zero means never.
  double halflife = 0;
  bool halflife_in_rows = false;  ///< Ages count rows, although there are times.
};

struct RollingOptions {
  bool intercept = true;
  Index least_rows = 0;     ///< Usable rows that a window needs for a fit.
  double penalty = 0;       ///< Of ridge regression: RSS / 2Σw + penalty · ‖slopes‖² / 2.
  bool standardize = true;  ///< The penalty is on slopes times their deviations in the window.
};

/// Where the results go, at each row's stored position. Other positions are left alone.
struct RollingResults {
  double* coefficients;  ///< Row-major: stored rows × terms, the bias first.
  double* errors;        ///< Likewise. NaN under a penalty.
  double* r2;
  double* forecasts;  ///< Each row's prediction from the window before its own.
  Index* rows;        ///< Usable rows in the window.
};

/// Fits one response in every window, in time that does not depend on their length. A row with a
/// NaN or without a positive weight takes its place in a window, but is not usable. A singular
/// window gives NaN. Returns how many rows had such a window. Throws `NotFinite` for an infinity.
Index rolling_least_squares(const Dataset& data, const Windows& windows,
                            const RollingOptions& options, const RollingResults& out);

}  // namespace leastwise
