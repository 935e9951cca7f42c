tosac_library(tosa FOLDERS flatbuffer reference transforms
              PUBLIC tosac_base PRIVATE flatbuffers::flatbuffers TEST_LIBRARIES tosac_testing)
tosac_compile_alone(flatbuffer/json_test.cpp flatbuffer/schema.cpp op_table.cpp profiles.cpp
                    transforms/passes_test.cpp)
if(TOSAC_BUILD_TESTS)
  add_subdirectory(testing)
endif()
