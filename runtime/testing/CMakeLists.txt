tosac_library(runtime_testing PUBLIC tosac_runtime tosac_testing)
target_compile_definitions(tosac_runtime_testing PRIVATE TOSAC_TOOLCHAIN="${TOSAC_TOOLCHAIN}"
                           TOSAC_BUNDLED_LAYERS="${TOSAC_BUNDLED_LAYERS}")
