tosac_library(plan PUBLIC tosac_tosa TEST_LIBRARIES tosac_testing)

# Each GLSL file becomes a string literal that glsl_printer.cpp includes.
foreach(name kernel.comp matrix.comp addresses.glsl exchange.glsl integer.glsl float.glsl
             transcendental.glsl)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/glsl/${name})
  file(READ ${path} text)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"glsl(@text@)glsl\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endforeach()
target_include_directories(tosac_plan PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
