file(GLOB family_sources CONFIGURE_DEPENDS tests/c/families/*.c)
get_property(models GLOBAL PROPERTY extension_models)
add_library(tauto_samples STATIC tests/c/samples.c ${family_sources} ${models})
target_link_libraries(tauto_samples PUBLIC tauto_core)
add_executable(kernel_digests tests/c/kernel_digests.c)
target_link_libraries(kernel_digests PRIVATE tauto_samples)

# Each tests/c/test_NAME.c is a cmocka program.
if(NOT TAUTO_CORE_ONLY)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/c/test_*.c)
  foreach(source ${test_sources})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE tauto_samples tauto_api PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
  target_link_options(test_engine PRIVATE LINKER:--wrap=calloc,--wrap=realloc,--wrap=posix_memalign)
  target_link_options(test_faults PRIVATE LINKER:--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=mmap
                      LINKER:--wrap=fwrite,--wrap=fputs,--wrap=fflush,--wrap=fsync,--wrap=mkdir
                      LINKER:--wrap=rename,--wrap=renameat2,--wrap=json_tokener_parse_ex)
  if(NOT (TAUTO_SANITIZE OR TAUTO_FUZZ OR TAUTO_RACES))
    target_compile_definitions(test_faults PRIVATE TAUTO_UNINSTRUMENTED)
  endif()

  add_library(tauto_fuzz_targets STATIC tests/fuzz/once.c tests/fuzz/readers.c tests/fuzz/uses.c tests/fuzz/graphs.c
              tests/fuzz/lambda.c)
  target_link_libraries(tauto_fuzz_targets PUBLIC tauto_samples tauto_formats)
  foreach(name alloc reserve arena_alloc arena_copy arena_string arena_format blob_new blob_pool_take)
    target_link_options(tauto_fuzz_targets INTERFACE LINKER:--wrap=tauto_${name})
  endforeach()
  target_link_libraries(test_corpus PRIVATE tauto_fuzz_targets)
  # Other builds compile it too, so that it is linted and cannot rot.
  add_library(tauto_fuzzer OBJECT tests/fuzz/fuzzer.c tests/fuzz/mutate.c tests/fuzz/mutate_json.c
              tests/fuzz/mutate_protobuf.c)
  target_link_libraries(tauto_fuzzer PUBLIC tauto_fuzz_targets)
  if(TAUTO_FUZZ)
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE tauto_fuzzer tauto_api)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  endif()
endif()
