# Generated while configuring, so that linters find it without a build.
get_target_property(flatc flatbuffers::flatc LOCATION)
execute_process(COMMAND ${flatc} --cpp --scoped-enums -o ${PROJECT_BINARY_DIR}/generated/vgf
                        ${CMAKE_CURRENT_SOURCE_DIR}/schema.fbs COMMAND_ERROR_IS_FATAL ANY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS schema.fbs)

tosac_library(vgf PUBLIC tosac_base PRIVATE flatbuffers::flatbuffers TEST_LIBRARIES tosac_testing)
target_include_directories(tosac_vgf SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
