tosac_library(ethosu_simulator FOLDERS checks PUBLIC tosac_ethosu)
