tosac_test(kernels_test
  SOURCES harness.cpp contraction_test.cpp fusion_test.cpp operators_test.cpp limits_test.cpp
          random_graphs_test.cpp random_layers_test.cpp watched_run.cpp bounds_test.cpp
  LIBRARIES tosac_runtime tosac_runtime_testing tosac_testing tosac_converter tosac_package)

add_executable(run_on_paths run_on_paths.cpp)
target_link_libraries(run_on_paths PRIVATE tosac_analysis)
set_target_properties(run_on_paths PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
tosac_warnings(run_on_paths)
