tosac_library(analysis PUBLIC tosac_converter tosac_package tosac_runtime
              tosac_ethosu_compiler tosac_ethosu_simulator TEST_LIBRARIES tosac_testing)
target_include_directories(tosac_analysis SYSTEM PRIVATE ${TOSAC_TOML_INCLUDE_DIR})
# It is nearly all toml++, and runs once.
set_source_files_properties(profile_file.cpp PROPERTIES COMPILE_OPTIONS -O1
                            SKIP_PRECOMPILE_HEADERS ON)
