cmake_minimum_required(VERSION 3.13)
project(example C)

add_subdirectory(../.. slayer_node)
add_executable(example main.c)
target_link_libraries(example PRIVATE slayer_node)
