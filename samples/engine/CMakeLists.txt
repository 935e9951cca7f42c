find_package(PNG REQUIRED)
find_program(TOSAC_GLSLANG_PROGRAM NAMES glslang glslangValidator)
if(NOT TOSAC_GLSLANG_PROGRAM)
  message(STATUS "The engine sample is left out, as its shaders need the glslang program")
  return()
endif()

# The model and the shaders are compiled in, so that the program runs from any folder.
set(model ${PROJECT_SOURCE_DIR}/samples/upscaler/models/upscaler_qat)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${model}.tosa ${model}.json)
file(READ ${model}.tosa hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," model_bytes "${hex}")
file(READ ${model}.json json)
foreach(port input output)
  string(JSON ${port}_scale GET "${json}" ${port} scale)
  string(JSON ${port}_zero_point GET "${json}" ${port} zero_point)
endforeach()
configure_file(model.h.in model.h @ONLY)

add_executable(engine gpu.cpp main.cpp passes.cpp renderer.cpp upscaling.cpp)
foreach(shader scene.vert scene.frag pack.comp unpack.comp)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${shader})
  add_custom_command(OUTPUT ${shader}.inc DEPENDS ${source} VERBATIM
                     COMMAND ${TOSAC_GLSLANG_PROGRAM} --quiet -V -x -o ${shader}.inc ${source})
  target_sources(engine PRIVATE ${shader}.inc)
endforeach()
target_include_directories(engine PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
# tosac_vulkan is plain Volk and VMA: the sample has its own copies, as an engine would.
target_link_libraries(engine PRIVATE tosac::tosac tosac_vulkan sample_files PNG::PNG CLI11::CLI11
                                     fmt::fmt)
tosac_warnings(engine)
