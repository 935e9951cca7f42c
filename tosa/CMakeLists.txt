tosac_library(tosa FOLDERS flatbuffer reference transforms
              PUBLIC tosac_base PRIVATE flatbuffers::flatbuffers TEST_LIBRARIES tosac_testing)
if(TOSAC_BUILD_TESTS)
  add_subdirectory(testing)
endif()
