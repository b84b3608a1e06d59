# Instrumented builds. This comes before every target.
if(TAUTO_SANITIZE OR TAUTO_FUZZ)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()
if(TAUTO_FUZZ)
  # clang's pointer check also objects to NULL + 0, which is how an empty list ends here. GCC's, in CI, does not.
  add_compile_options(-fsanitize=fuzzer-no-link -fno-sanitize=pointer-overflow -fprofile-instr-generate -fcoverage-mapping)
  add_link_options(-fprofile-instr-generate)
  # The wide kernels are the portable ones' source again, and take minutes to instrument.
  set(flags_wide -fno-sanitize=all -fno-profile-instr-generate -fno-coverage-mapping)
endif()
if(TAUTO_RACES)
  add_compile_options(-fsanitize=thread -O1 -g1)
  add_link_options(-fsanitize=thread)
  set(flags_wide -fno-sanitize=all)
endif()
