tosac_library(ethosu PUBLIC tosac_base PRIVATE ZLIB::ZLIB)
tosac_embed(tosac_ethosu systems.ini)
