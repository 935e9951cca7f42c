find_package(PNG REQUIRED)
find_package(libjpeg-turbo CONFIG REQUIRED)

# The models are compiled in, so that the program runs from any folder.
foreach(name ptq qat)
  foreach(extension tosa json)
    set(path ${CMAKE_CURRENT_SOURCE_DIR}/models/upscaler_${name}.${extension})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," ${name}_${extension} "${hex}")
  endforeach()
endforeach()
configure_file(built_in_models.h.in built_in_models.h @ONLY)

# The engine sample saves its pictures with this too.
add_library(sample_files STATIC files.cpp)
target_include_directories(sample_files INTERFACE .)
target_link_libraries(sample_files PRIVATE fmt::fmt)
tosac_warnings(sample_files)

add_executable(upscaler codecs.cpp jpeg.cpp main.cpp network.cpp picture.cpp png.cpp scene.cpp
                        tiles.cpp upscale.cpp)
target_include_directories(upscaler PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(upscaler PRIVATE tosac::tosac PNG::PNG libjpeg-turbo::turbojpeg CLI11::CLI11
                                       fmt::fmt sample_files)
tosac_warnings(upscaler)
