tosac_library(analysis PUBLIC tosac_converter tosac_package tosac_runtime
              tosac_ethosu_compiler tosac_ethosu_simulator TEST_LIBRARIES tosac_testing)
