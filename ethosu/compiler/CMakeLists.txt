set(CMAKE_UNITY_BUILD OFF)  # The files for each NPU family use the same private names.
tosac_library(ethosu_compiler PUBLIC tosac_ethosu_timing tosac_tosa TEST_LIBRARIES tosac_testing tosac_ethosu_simulator)
# Unrolling keeps the encoder's short vectors in registers, which saves a fifth of its time.
tosac_optimise_fully(mlw_encoder.cpp mlw_writer.cpp)
