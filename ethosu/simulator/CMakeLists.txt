set(CMAKE_UNITY_BUILD OFF)  # The files for each NPU family use the same private names.
tosac_library(ethosu_simulator FOLDERS checks PUBLIC tosac_ethosu)
tosac_embed(tosac_ethosu_simulator covered_modes.txt)
tosac_embed(tosac_ethosu_simulator covered_u85_modes.txt)
# -O2 leaves loops of unknown length scalar, and convolutions several times slower.
tosac_optimise_fully(input_stage.cpp kernels.cpp output_stage.cpp regions.cpp)
