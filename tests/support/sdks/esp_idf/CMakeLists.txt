# This stands in for ESP-IDF's build system. COMPONENTS lists folders, and the last is `main`.
cmake_minimum_required(VERSION 3.20)
project(app C CXX ASM)

# ESP-IDF 6 has gnu23 and gnu++26, which GCC 12 lacks. It lets some of these warnings pass.
add_compile_options(-ffunction-sections -fdata-sections -Wall -Wextra -Werror -Wwrite-strings
  $<$<COMPILE_LANGUAGE:C>:-std=gnu2x> $<$<COMPILE_LANGUAGE:CXX>:-std=gnu++2b>
  $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)
add_compile_definitions(ESP_PLATFORM _GNU_SOURCE)
include_directories(${CMAKE_BINARY_DIR} ${RIG})

function(idf_component_register)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "SRCS;INCLUDE_DIRS;PRIV_REQUIRES")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "unexpected arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME name)
  add_library(__idf_${name} STATIC ${arg_SRCS})
  target_include_directories(__idf_${name} PUBLIC ${arg_INCLUDE_DIRS})
  list(TRANSFORM arg_PRIV_REQUIRES PREPEND __idf_)
  target_link_libraries(__idf_${name} PRIVATE ${arg_PRIV_REQUIRES})
  set(COMPONENT_LIB __idf_${name} PARENT_SCOPE)
endfunction()

foreach(folder IN LISTS COMPONENTS)
  cmake_path(GET folder FILENAME name)
  add_subdirectory(${folder} ${name})
  if(NOT name STREQUAL "main")
    list(APPEND others __idf_${name})
  endif()
endforeach()
target_link_libraries(__idf_main PUBLIC ${others})

add_executable(image.elf ${RIG_SOURCES})
target_link_libraries(image.elf PRIVATE __idf_main m)
