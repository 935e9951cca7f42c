# Programs that the Python tests run.
function(ethosu_test_program name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  tosac_warnings(${name})
endfunction()

ethosu_test_program(mutate_stream tosac_ethosu_simulator)
ethosu_test_program(try_networks tosac_ethosu_compiler tosac_ethosu_simulator tosac_testing)
target_sources(try_networks PRIVATE random_network.cpp)
ethosu_test_program(print_modes tosac_ethosu_simulator)
ethosu_test_program(compare_weights tosac_ethosu_compiler tosac_ethosu_simulator)
ethosu_test_program(print_estimate tosac_ethosu_estimate)
