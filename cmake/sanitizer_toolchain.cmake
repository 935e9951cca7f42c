# Clang with the address and undefined-behaviour sanitizers and libFuzzer's coverage, over the
# libraries of dev_toolchain.cmake.
include("${CMAKE_CURRENT_LIST_DIR}/dev_toolchain.cmake")
set(clang "${TOSAC_TOOLCHAIN}/clang")
file(GLOB CMAKE_C_COMPILER "${clang}/bin/clang-[0-9]*")
file(GLOB CMAKE_CXX_COMPILER "${clang}/bin/clang++-[0-9]*")
file(GLOB gcc "${prefix}/lib/gcc/${triple}/*")
file(GLOB runtimes "${clang}/lib/clang/*/lib/linux")
foreach(tool AR RANLIB NM)
  string(TOLOWER ${tool} name)
  set(CMAKE_${tool} "${prefix}/bin/${triple}-${name}" CACHE FILEPATH "")
endforeach()

string(JOIN " " CMAKE_C_FLAGS_INIT
       --sysroot=${prefix}/${triple}/sysroot --gcc-install-dir=${gcc} -idirafter ${prefix}/include
       -gline-tables-only -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS
       -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
       "-fsanitize-coverage-ignorelist=\"${CMAKE_CURRENT_LIST_DIR}/unguided.txt\"")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT}")
# The runtime is shared, so that Python can preload it for libtosac.
string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -fuse-ld=lld -shared-libsan -L${prefix}/lib")
# It opens libraries on the loader's behalf, and so finds layers by an RPATH but not by a RUNPATH.
string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -Wl,--disable-new-dtags")
set(CMAKE_SHARED_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")
list(APPEND CMAKE_BUILD_RPATH "${runtimes}")
set(TOSAC_SANITIZED ON)
