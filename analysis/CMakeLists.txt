tosac_library(analysis
              PUBLIC tosac_tosa $<TARGET_NAME_IF_EXISTS:tosac_converter>
                     $<TARGET_NAME_IF_EXISTS:tosac_package> $<TARGET_NAME_IF_EXISTS:tosac_runtime>
              TEST_LIBRARIES tosac_testing)
