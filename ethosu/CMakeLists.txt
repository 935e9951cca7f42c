tosac_library(ethosu PUBLIC tosac_base)
