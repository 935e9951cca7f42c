tosac_library(ethosu PUBLIC tosac_base)
tosac_embed(tosac_ethosu systems.ini)
