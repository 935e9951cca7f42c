file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tosac ${sources})
target_link_libraries(tosac PRIVATE tosac_inspect CLI11::CLI11 nlohmann_json::nlohmann_json)
tosac_warnings(tosac)
# These are nearly all library templates, and run once, so -O2 would only slow the build. One runs
# on every start, where its size is most of its cost, and one writes thousands of objects.
set_source_files_properties(json_reports.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(arguments.cpp check_json.cpp diff_json.cpp inspect_json.cpp
                            PROPERTIES COMPILE_OPTIONS -Os
                            COMPILE_DEFINITIONS TOSAC_VERSION="${PROJECT_VERSION}")

add_subdirectory(model_converter)
