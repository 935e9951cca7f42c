tosac_library(base PUBLIC fmt::fmt PRIVATE ZLIB::ZLIB)
