tosac_library(converter FOLDERS mlir PUBLIC tosac_tosa
              PRIVATE tosac_spirv tosac_shader tosac_vgf SPIRV-Tools
              TEST_LIBRARIES tosac_package tosac_testing)
tosac_compile_alone(mlir/dialect.cpp mlir/errors_test.cpp mlir/printer_test.cpp)
