tosac_library(testing PUBLIC tosac_tosa GTest::gtest)
