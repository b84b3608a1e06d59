# Instrumented builds. This comes before every target.
if(TAUTO_SANITIZE OR TAUTO_FUZZ)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
  # The tests start the command thousands of times, and relocating the sanitizers' tables is a third of each start.
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -no-pie")
  add_compile_definitions(TAUTO_ASSERTIONS)
  set_source_files_properties(src/base/memory.c src/base/arena.c src/base/blob_pool.c tests/c/test_memory.c PROPERTIES
                              COMPILE_DEFINITIONS TAUTO_GUARDED)
  # These checks of every access would double the time to compile the unrolled microkernels. ASan finds a null pointer or
  # an overrun there anyway, and a vector that is not aligned as it must be traps.
  set(flags_microkernels -fno-sanitize=null,alignment,object-size,pointer-overflow -fno-sanitize-address-use-after-scope)
endif()
if(TAUTO_FUZZ)
  # The fuzzer keeps the input of each of UBSan's reports, and goes on. Tracing comparisons would take half of the
  # time, and the mutators know the formats.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp -fsanitize-recover=undefined
                      -Wno-pass-failed)
  # The wide kernels are the portable ones' source again, and take minutes to instrument.
  set(flags_wide -fno-sanitize=all)
endif()
if(TAUTO_COVERAGE)
  add_compile_options(-fprofile-instr-generate -fcoverage-mapping -O1)
  add_link_options(-fprofile-instr-generate)
endif()
if(TAUTO_RACES)
  add_compile_options(-fsanitize=thread -O1 -g1)
  add_link_options(-fsanitize=thread)
  set(flags_wide -fno-sanitize=all)
endif()
