# What users get: libtauto.so, the command and the header.
include(GNUInstallDirs)

# The public functions and the layers between them and the formats. Programs that link this have all of tauto inside them.
file(GLOB_RECURSE api_sources CONFIGURE_DEPENDS
     src/verify/*.c src/model/*.c src/tiling/*.c src/report/*.c src/session/*.c src/convert/*.c
     src/feed/*.c src/run/*.c src/quantize/*.c src/api/*.c)
add_library(tauto_api OBJECT ${api_sources})
target_link_libraries(tauto_api PUBLIC tauto_formats)

add_library(tauto_shared SHARED)
set_target_properties(tauto_shared PROPERTIES OUTPUT_NAME tauto)
target_link_libraries(tauto_shared PRIVATE tauto_api)
target_include_directories(tauto_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(tauto_shared PRIVATE LINKER:--as-needed,--no-undefined)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(tauto_command ${cli_sources})
set_target_properties(tauto_command PROPERTIES OUTPUT_NAME tauto)
target_link_libraries(tauto_command PRIVATE tauto_api tauto_formats)
target_link_options(tauto_command PRIVATE LINKER:--as-needed)

# HDF5's archive comes before its shared library, which is then not needed. Debian's archive is not
# position-independent, so libtauto.so cannot have it.
if(TAUTO_HDF5)
  list(GET HDF5_C_LIBRARIES 0 hdf5_library)
  get_filename_component(hdf5_folder ${hdf5_library} DIRECTORY)
  if(EXISTS ${hdf5_folder}/libhdf5.a)
    target_link_libraries(tauto_command PRIVATE ${hdf5_folder}/libhdf5.a)
  endif()
endif()

# CMake would otherwise end the build tree's search path in an empty entry, which stands for the working folder.
set_target_properties(tauto_shared tauto_command PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

if(TAUTO_TESTS)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  add_executable(test_api tests/api/test_api.c)
  target_link_libraries(test_api PRIVATE tauto_api PkgConfig::CMOCKA)
  # The test counts the library's allocations.
  target_link_options(test_api PRIVATE LINKER:--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=mmap)
  add_test(NAME test_api COMMAND test_api ${PROJECT_SOURCE_DIR}/examples/unet)
endif()

if(SKBUILD)
  install(TARGETS tauto_shared LIBRARY DESTINATION tauto)
  install(TARGETS tauto_command RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  set(TAUTO_LICENSES "" CACHE PATH "The licences of the libraries that will be copied into the wheel")
  if(TAUTO_LICENSES)
    install(DIRECTORY ${TAUTO_LICENSES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
  endif()
else()
  include(cmake/install.cmake)
endif()
