# This stands in for Zephyr's build system. MODULES lists the folders that their module.yml name.
cmake_minimum_required(VERSION 3.20)
project(app C CXX ASM)
include(${CMAKE_BINARY_DIR}/options.cmake)

add_library(zephyr_interface INTERFACE)
target_include_directories(zephyr_interface INTERFACE include ${CMAKE_BINARY_DIR} ${RIG})
target_compile_options(zephyr_interface INTERFACE
  -ffunction-sections -fdata-sections -fno-common -fno-strict-aliasing -Wall -Wdouble-promotion
  -Wpointer-arith -Wexpansion-to-defined -Werror "SHELL:-imacros zephyr/sys_util.h"
  $<$<COMPILE_LANGUAGE:C>:-std=c99> $<$<COMPILE_LANGUAGE:CXX>:-std=c++11>
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)
target_compile_definitions(zephyr_interface INTERFACE __ZEPHYR__=1)

macro(zephyr_library_named name)
  set(ZEPHYR_CURRENT_LIBRARY ${name})
  add_library(${name} STATIC)
  target_link_libraries(${name} PUBLIC zephyr_interface)
  set_property(GLOBAL APPEND PROPERTY zephyr_libraries ${name})
endmacro()

function(zephyr_library_sources)
  target_sources(${ZEPHYR_CURRENT_LIBRARY} PRIVATE ${ARGN})
endfunction()

function(zephyr_library_compile_options)
  target_compile_options(${ZEPHYR_CURRENT_LIBRARY} PRIVATE ${ARGN})
endfunction()

function(zephyr_include_directories)
  target_include_directories(zephyr_interface INTERFACE ${ARGN})
endfunction()

foreach(folder IN LISTS MODULES)
  string(MD5 name "${folder}")
  add_subdirectory(${folder} ${name})
endforeach()
zephyr_library_named(app)
zephyr_library_sources(${APP_SOURCES})

get_property(libraries GLOBAL PROPERTY zephyr_libraries)
add_executable(image.elf ${RIG_SOURCES})
target_link_libraries(image.elf PRIVATE -Wl,--whole-archive ${libraries} -Wl,--no-whole-archive m)
