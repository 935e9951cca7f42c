cmake_minimum_required(VERSION 3.28)
project(tosac VERSION 0.1.0 LANGUAGES C CXX)

option(TOSAC_BUILD_TESTS "Build the unit tests" ${PROJECT_IS_TOP_LEVEL})
option(TOSAC_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/targets.cmake)
include(third_party/dependencies.cmake)
if(TOSAC_BUILD_TESTS)
  enable_testing()
endif()

add_subdirectory(base)

