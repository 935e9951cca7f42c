# The compiler and libraries that ./dev installs. Programs find them again through their run path,
# so there is no environment to activate.
get_filename_component(TOSAC_TOOLCHAIN "${CMAKE_CURRENT_LIST_DIR}/../.toolchain" REALPATH)
set(prefix "${TOSAC_TOOLCHAIN}/env")
set(triple "${CMAKE_HOST_SYSTEM_PROCESSOR}-conda-linux-gnu")

set(CMAKE_C_COMPILER "${prefix}/bin/${triple}-gcc")
set(CMAKE_CXX_COMPILER "${prefix}/bin/${triple}-g++")
set(CMAKE_PREFIX_PATH "${prefix}" "${TOSAC_TOOLCHAIN}/volk/usr")
set(CMAKE_BUILD_RPATH "${prefix}/lib")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,-rpath-link,\"${prefix}/lib\"")
set(CMAKE_SHARED_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")
