# Everything from the graph to the kernels. It needs only the C library.
find_package(Threads REQUIRED)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
     src/base/*.c src/math/*.c src/graph/*.c src/ops/*.c src/passes/*.c src/kernels/*.c src/engine/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/kernels/isa/")
add_library(tauto_core STATIC ${core_sources})
target_include_directories(tauto_core PUBLIC include src)
target_link_libraries(tauto_core PUBLIC Threads::Threads m)
# These loop over all of a quantised model's weights or levels, so they are worth vectorising whatever their length.
set_source_files_properties(src/ops/quantized/conv.c src/ops/quantized/product.c src/ops/quantized/levels.c
                            src/kernels/integer/filter.c PROPERTIES COMPILE_OPTIONS -O3)
# So do the float64 references over a model's tensors, and the folding of its weights. Their selections vectorise only if
# the side that is not chosen may be computed too.
file(GLOB elementwise_sources src/ops/elementwise/*.c)
set_source_files_properties(${elementwise_sources} src/ops/core/reals.c src/ops/spatial/conv_reference.c
                            src/ops/spatial/pool.c src/ops/networks/batch_norm_softmax.c src/ops/networks/layer_norm.c
                            src/passes/fuse/scale_and_shift.c
                            PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-fno-trapping-math")

# The microkernels are built once for each instruction set. src/kernels/dispatch.c chooses among them at run time.
set(flags_avx512 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma ${flags_wide})
set(flags_avx2 -mavx2 -mfma -mf16c ${flags_wide})
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(instruction_sets avx512 avx2 portable)
else()
  set(instruction_sets neon portable)
endif()
file(GLOB microkernel_sources CONFIGURE_DEPENDS src/kernels/isa/*.c)
# A transcendental function is a long series of dependent operations. GCC interleaves several of them only when asked to.
set_source_files_properties(src/kernels/isa/functions.c src/kernels/isa/softmax.c PROPERTIES
                            COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fschedule-insns>")
function(add_microkernels target isa)
  string(TOUPPER ${isa} name)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE include src)
  target_compile_definitions(${target} PRIVATE TAUTO_FOR_${name})
  target_compile_options(${target} PRIVATE ${flags_${isa}} ${flags_microkernels} -fopenmp-simd)
endfunction()
foreach(isa ${instruction_sets})
  add_microkernels(tauto_${isa} ${isa} ${microkernel_sources})
  target_sources(tauto_core PRIVATE $<TARGET_OBJECTS:tauto_${isa}>)
  if(NOT isa MATCHES "avx2|neon")  # or clang-tidy would check each file again
    set_target_properties(tauto_${isa} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
endforeach()

# Builds src/kernels/isa/extensions/NAME.c over the vectors of one instruction set, with further flags. Its portable
# build has C models in place of the instructions, and is linked only into the tests.
function(add_extension name isa)
  if(NOT isa IN_LIST instruction_sets OR (isa STREQUAL "portable" AND NOT TAUTO_TESTS))
    return()
  endif()
  add_microkernels(tauto_${name}_${isa} ${isa} src/kernels/isa/extensions/${name}.c)
  target_compile_options(tauto_${name}_${isa} PRIVATE ${ARGN})
  if(isa STREQUAL "portable")
    set_property(GLOBAL APPEND PROPERTY extension_models $<TARGET_OBJECTS:tauto_${name}_${isa}>)
  else()
    target_sources(tauto_core PRIVATE $<TARGET_OBJECTS:tauto_${name}_${isa}>)
  endif()
endfunction()

add_extension(avx512_bf16 avx512 -mavx512bf16)
add_extension(avx512_bf16 portable)
add_extension(amx_bf16 avx512 -mavx512bf16)
add_extension(amx_bf16 portable)
add_extension(dot avx512 -mavx512vnni)
add_extension(dot avx2 -mavxvnni)
add_extension(dot neon -march=armv8.2-a+dotprod)
add_extension(dot portable)
add_extension(depthwise_dots avx512 -mavx512vnni)
add_extension(depthwise_dots avx2 -mavxvnni)
add_extension(depthwise_dots neon -march=armv8.2-a+dotprod)
add_extension(depthwise_dots portable)
add_extension(byte_permutes avx512 -mavx512vbmi)
add_extension(i8mm neon -march=armv8.2-a+i8mm)
add_extension(amx_int8 avx512)
add_extension(amx_int8 portable)
