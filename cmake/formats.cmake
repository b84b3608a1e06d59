# Readers and writers, with the libraries that they stand on.
find_package(PkgConfig REQUIRED)
pkg_check_modules(CONTAINERS REQUIRED IMPORTED_TARGET libprotobuf-c libzip json-c libpng libjpeg)
find_program(PROTOC_C protoc-c REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB_RECURSE format_sources CONFIGURE_DEPENDS src/formats/*.c)
file(GLOB schemas CONFIGURE_DEPENDS src/formats/*/*.proto)
foreach(schema ${schemas})
  get_filename_component(folder ${schema} DIRECTORY)
  get_filename_component(name ${schema} NAME_WE)
  add_custom_command(OUTPUT ${generated}/${name}.pb-c.c ${generated}/${name}.pb-c.h
                     COMMAND ${PROTOC_C} --c_out=${generated} -I${folder} ${schema} DEPENDS ${schema})
  list(APPEND format_sources ${generated}/${name}.pb-c.c)
endforeach()

if(TAUTO_HDF5)
  find_package(HDF5 REQUIRED COMPONENTS C)
else()
  list(REMOVE_ITEM format_sources ${PROJECT_SOURCE_DIR}/src/formats/container/hdf5/child.c)
  set_source_files_properties(src/formats/container/hdf5/hdf5.c PROPERTIES COMPILE_DEFINITIONS TAUTO_WITHOUT_HDF5)
endif()

add_library(tauto_formats STATIC ${format_sources})
target_include_directories(tauto_formats SYSTEM PUBLIC ${generated} ${HDF5_INCLUDE_DIRS})
target_link_libraries(tauto_formats PUBLIC tauto_core PkgConfig::CONTAINERS ${HDF5_LIBRARIES})
