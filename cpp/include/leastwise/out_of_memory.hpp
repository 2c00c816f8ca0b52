// The exception for a failed allocation.
#pragma once

#include <cstddef>
#include <new>

namespace leastwise {

/// A `std::bad_alloc` that says how large the allocation was.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(std::size_t bytes);
  const char* what() const noexcept override { return message_; }

 private:
  char message_[96];
};

}  // namespace leastwise
