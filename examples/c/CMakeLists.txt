cmake_minimum_required(VERSION 3.20)
project(segment LANGUAGES C)

find_package(tauto 0.1 REQUIRED)
add_executable(segment segment.c)
target_link_libraries(segment PRIVATE tauto::tauto)
