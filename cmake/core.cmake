# Everything from the graph to the kernels. It needs only the C library.
find_package(Threads REQUIRED)

file(GLOB core_sources CONFIGURE_DEPENDS
     src/base/*.c src/math/*.c src/graph/*.c src/ops/*.c src/passes/*.c src/kernels/*.c src/engine/*.c)
add_library(tauto_core STATIC ${core_sources})
target_include_directories(tauto_core PUBLIC include src)
target_link_libraries(tauto_core PUBLIC Threads::Threads m)
