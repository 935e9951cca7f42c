tosac_library(package PUBLIC tosac_tosa tosac_vgf PRIVATE tosac_spirv
              TEST_LIBRARIES tosac_converter tosac_testing)
