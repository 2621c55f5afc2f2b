if(ESP_PLATFORM)
    idf_component_register(SRCS slayer_node.c INCLUDE_DIRS .)
    return()
endif()

# An interface library is compiled with the flags of the program that links it, which is what
# Zephyr and the Pico SDK need.
cmake_minimum_required(VERSION 3.13)
add_library(slayer_node INTERFACE)
target_sources(slayer_node INTERFACE "$${CMAKE_CURRENT_LIST_DIR}/slayer_node.c")
target_include_directories(slayer_node INTERFACE "$${CMAKE_CURRENT_LIST_DIR}")
if(NOT MSVC AND NOT ZEPHYR_BASE)
    target_link_libraries(slayer_node INTERFACE m)
endif()
