tosac_library(base PUBLIC fmt::fmt)
