#pragma once

#include <string_view>

#include "leastwise/data.hpp"

namespace leastwise {

/// Throws `TooLarge` if `bytes` exceed the usable memory. `job` completes "… needs 9 GB".
void require_memory(double bytes, std::string_view job);

/// Uninitialised, aligned working space, recycled within each thread so that it stays in cache and
/// costs no page faults.
class Scratch {
 public:
  explicit Scratch(Index doubles);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  /// Sets up the calling thread's recycling now, while memory is at hand.
  static void prepare_thread();

  double* data() const { return data_; }

 private:
  double* data_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace leastwise
