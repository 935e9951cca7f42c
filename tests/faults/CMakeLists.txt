# Preloaded into the programs under test, so it must not need a sanitizer's runtime itself.
add_library(file_faults MODULE file_faults.c)
target_compile_options(file_faults PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE
                       $<$<C_COMPILER_ID:Clang>:-Wno-unused-command-line-argument>)
target_link_options(file_faults PRIVATE -fno-sanitize=all)
target_compile_definitions(file_faults PRIVATE _GNU_SOURCE)
target_link_libraries(file_faults PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(file_faults PROPERTIES C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
tosac_warnings(file_faults)
