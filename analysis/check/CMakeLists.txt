tosac_library(check PUBLIC tosac_analysis tosac_pte PRIVATE tosac_ethosu_estimate
              TEST_LIBRARIES tosac_testing)
