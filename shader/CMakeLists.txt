set(CMAKE_UNITY_BUILD OFF)  # `Op` is SPIR-V's in some files, and TOSA's in others.
tosac_library(shader PUBLIC tosac_tosa SPIRV-Headers::SPIRV-Headers
              PRIVATE tosac_glslang SPIRV-Tools nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS}
              TEST_LIBRARIES tosac_testing tosac_vulkan)
