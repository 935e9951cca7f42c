# shellcheck shell=bash
# For ./dev, which sets `toolchain` and is in the root of the checkout by then.

# Checks the NUL-separated files of standard input. Most of the time would go on parsing the same
# headers, and clang-tidy cannot read GCC's precompiled ones, so it gets its own.
run_clang_tidy() {
  local env=${toolchain:?}/env folder=$PWD/build/lint file header
  local clang=("$toolchain"/lint/bin/clang++-*) gcc=("$env"/lib/gcc/*/*) sysroot=("$env"/*/sysroot)
  # A precompiled header suits only files that agree with it on these.
  local flags=("--sysroot=${sysroot[0]}" "--gcc-install-dir=${gcc[0]}" -O0 -fPIC)
  mkdir -p "$folder"
  "$env/bin/python" -I tools/commands_by_file.py build/compile_commands.json \
    >"$folder/compile_commands.json" || return
  echo '#include "cmake/common_headers.h"' | tee "$folder/tests.h" >"$folder/common.h"
  echo '#include <gmock/gmock.h>' >>"$folder/tests.h"
  for header in common tests; do
    "${clang[0]}" "${flags[@]}" -std=gnu++23 -I "$PWD" -idirafter "$env/include" -DNDEBUG \
      -fvisibility=hidden -fvisibility-inlines-hidden -fpch-instantiate-templates \
      -x c++-header "$folder/$header.h" -o "$folder/$header.pch" || return
  done
  while IFS= read -rd '' file; do
    case $file in
      *.c) header= ;;
      *_test.cpp) header=tests ;;
      *) if grep -qE '^#include <g(test|mock)/' "$file"; then header=tests; else header=common; fi ;;
    esac
    printf '%s\0' "--extra-arg=${header:+-include-pch}" \
      "--extra-arg=${header:+$folder/$header.pch}" "$file"
  done | xargs -0 -n 3 -P "$(nproc)" clang-tidy -p "$folder" --quiet "${flags[@]/#/--extra-arg=}"
}
