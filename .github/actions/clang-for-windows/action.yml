name: Clang for Windows
description: Installs MSYS2's clang and libc++, and has CMake use them.

runs:
  using: composite
  steps:
    - id: msys2
      uses: msys2/setup-msys2@v2
      with:
        msystem: CLANG64
        install: mingw-w64-clang-x86_64-clang
    - shell: bash
      env:
        MSYS2: ${{ steps.msys2.outputs.msys2-location }}
      run: |
        echo "CXX=$MSYS2/clang64/bin/clang++.exe" >> "$GITHUB_ENV"
        echo "CMAKE_GENERATOR=Ninja" >> "$GITHUB_ENV"
