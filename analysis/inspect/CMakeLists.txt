tosac_library(inspect FOLDERS diff view PUBLIC tosac_check TEST_LIBRARIES tosac_testing)
