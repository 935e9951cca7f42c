tosac_test(kernels_test
  SOURCES harness.cpp contraction_test.cpp fusion_test.cpp operators_test.cpp limits_test.cpp
          random_graphs_test.cpp random_layers_test.cpp
  LIBRARIES tosac_runtime tosac_runtime_testing tosac_testing)
