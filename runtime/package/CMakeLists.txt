tosac_library(package PUBLIC tosac_tosa tosac_vgf PRIVATE tosac_spirv tosac_shader
              TEST_LIBRARIES tosac_converter tosac_shader tosac_testing)
