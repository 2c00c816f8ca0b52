// Makes this module's `new`, which serves its vectors, say what size it could not allocate.
#include <cstdlib>

#include "leastwise/out_of_memory.hpp"

#if defined(__linux__)
// A replacement would be seen by other libraries, so the linker wraps our own calls instead.
extern "C" void* __real__Znwm(std::size_t bytes);
extern "C" void* __wrap__Znwm(std::size_t bytes) {
  try {
    return __real__Znwm(bytes);
  } catch (const std::bad_alloc&) {
    throw leastwise::OutOfMemory(bytes);
  }
}
#elif defined(_WIN32)
void* operator new(std::size_t bytes) {
  if (void* memory = std::malloc(bytes ? bytes : 1)) return memory;
  throw leastwise::OutOfMemory(bytes);
}
#endif
