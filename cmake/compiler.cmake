# Refuses at once a compiler that would fail later, or that would build a core that crashes.

set(oldest_GNU 12)
set(oldest_Clang 14)
set(oldest_AppleClang 15)
set(oldest "${oldest_${CMAKE_CXX_COMPILER_ID}}")

# The core uses GCC's vector extensions and options, and GCC for Windows misaligns AVX vectors.
if(NOT oldest OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${oldest}" OR MSVC
   OR (WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU"))
  if(WIN32)
    string(CONCAT advice "Install llvm-mingw (winget install MartinStorsjo.LLVM-MinGW.UCRT), then "
           "set CXX=clang++ and CMAKE_GENERATOR=Ninja.")
  elseif(APPLE)
    set(advice "Install version 15 or later of Xcode's tools (xcode-select --install).")
  else()
    set(advice "Install GCC 12 or clang 14, or later, and name it in CXX, as in CXX=g++-12.")
  endif()
  message(FATAL_ERROR "leastwise cannot be built with ${CMAKE_CXX_COMPILER_ID} "
          "${CMAKE_CXX_COMPILER_VERSION} (${CMAKE_CXX_COMPILER}).\n${advice}")
endif()
