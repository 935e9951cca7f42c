tosac_library(spirv PUBLIC tosac_tosa PRIVATE SPIRV-Headers::SPIRV-Headers
              TEST_LIBRARIES tosac_testing SPIRV-Tools nlohmann_json::nlohmann_json)
if(TOSAC_BUILD_TESTS)
  get_target_property(headers SPIRV-Headers::SPIRV-Headers INTERFACE_INCLUDE_DIRECTORIES)
  target_compile_definitions(spirv_test PRIVATE
    TOSAC_TOSA_GRAMMAR="${headers}/spirv/unified1/extinst.tosa.001000.1.grammar.json")
endif()
