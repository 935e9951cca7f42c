tosac_library(runtime_testing PUBLIC tosac_runtime tosac_testing)
target_compile_definitions(tosac_runtime_testing PRIVATE TOSAC_TOOLCHAIN="${TOSAC_TOOLCHAIN}"
                           TOSAC_BUNDLED_DRIVER="${TOSAC_BUNDLED_DRIVER}"
                           TOSAC_BUNDLED_LAYERS="${TOSAC_BUNDLED_LAYERS}")

# Every function of Vulkan, so that none can escape a count or a fault. It goes beside Volk.
file(READ ${TOSAC_VULKAN_INCLUDE_DIR}/vulkan/vulkan_core.h header)
string(REGEX MATCHALL "\\*PFN_vk[A-Za-z0-9]+" functions "${header}")
list(TRANSFORM functions REPLACE "\\*PFN_(.*)" "X(\\1)\n")
list(JOIN functions "" functions)
file(CONFIGURE OUTPUT ${vulkan_dir}/vulkan_functions.inc CONTENT "${functions}")

set(layer_dir ${PROJECT_BINARY_DIR}/tests/layer)
file(GLOB sources CONFIGURE_DEPENDS layer/*.cpp)
add_library(simulation_layer MODULE ${sources})
target_include_directories(simulation_layer PRIVATE ${PROJECT_SOURCE_DIR} ${vulkan_dir})
target_include_directories(simulation_layer SYSTEM PRIVATE ${TOSAC_VULKAN_INCLUDE_DIR})
target_compile_options(simulation_layer PRIVATE -O0)
set_target_properties(simulation_layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${layer_dir})
tosac_warnings(simulation_layer)
file(GENERATE OUTPUT ${layer_dir}/simulation.json INPUT layer/manifest.json.in)
add_dependencies(tosac_runtime_testing simulation_layer)
set_property(SOURCE simulation.cpp PROPERTY COMPILE_DEFINITIONS
             TOSAC_SIMULATION_LAYER="$<TARGET_FILE:simulation_layer>")
set_property(SOURCE simulation.cpp PROPERTY INCLUDE_DIRECTORIES ${TOSAC_VULKAN_INCLUDE_DIR})
