# What scikit-build-core builds: it installs tosac into the wheel, laid out as under any prefix.
cmake_minimum_required(VERSION 3.28)
project(tosac_wheel LANGUAGES NONE)

option(TOSAC_OWN_TOOLCHAIN "Build with this machine's compiler and libraries, and bundle none" OFF)
option(TOSAC_SOFTWARE_DRIVER "Bundle lavapipe, for machines that have no Vulkan driver" ON)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH checkout)

if(TOSAC_OWN_TOOLCHAIN)
  set(build ${PROJECT_BINARY_DIR}/tosac)
  add_subdirectory(${checkout} ${build} EXCLUDE_FROM_ALL)
  add_custom_target(native ALL)
  add_dependencies(native installables)
else()
  set(build ${checkout}/build)
  # pip's variables would hide the packages of the toolchain's own Python, and those of
  # scikit-build-core are meant for this project. pip's checkout is temporary, so a toolchain that
  # it lacks goes to the user's cache.
  set(foreign PYTHONPATH PYTHONNOUSERSITE PIP_BUILD_TRACKER PIP_CONSTRAINT PIP_PREFIX PIP_TARGET
              PIP_USER CMAKE_GENERATOR)
  list(TRANSFORM foreign PREPEND --unset=)
  add_custom_target(native ALL USES_TERMINAL VERBATIM
                    COMMAND ${CMAKE_COMMAND} -E env ${foreign} TOSAC_CACHE_TOOLCHAIN=1
                            bash ${checkout}/dev build installables)
endif()

configure_file(install.cmake.in install.cmake @ONLY)
install(SCRIPT ${PROJECT_BINARY_DIR}/install.cmake)
