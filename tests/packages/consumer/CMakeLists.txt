# A user's project, which knows only the installed package.
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES C CXX)

find_package(tosac 1000 QUIET)
if(tosac_FOUND)
  message(FATAL_ERROR "The version file accepts any version")
endif()
find_package(tosac 0.1 REQUIRED)

add_executable(consumer main.cpp)
target_compile_features(consumer PRIVATE cxx_std_11)
target_link_libraries(consumer PRIVATE tosac::tosac)

# tosac/vulkan.h takes Vulkan's headers and loader from the program.
find_package(Vulkan REQUIRED)
add_executable(embedded embedded.c)
set_target_properties(embedded PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(embedded PRIVATE tosac::tosac Vulkan::Vulkan)
