tosac_library(spirv PUBLIC tosac_tosa PRIVATE SPIRV-Headers::SPIRV-Headers
              TEST_LIBRARIES tosac_testing)
