add_executable(model-converter arguments.cpp main.cpp ../program.cpp)
# Of tosac_analysis it uses only load_model(), so no part of the runtime is linked or loaded.
target_link_libraries(model-converter PRIVATE tosac_analysis)
target_link_options(model-converter PRIVATE LINKER:--as-needed)
tosac_warnings(model-converter)
set_source_files_properties(arguments.cpp PROPERTIES
                            COMPILE_DEFINITIONS TOSAC_VERSION="${PROJECT_VERSION}")
