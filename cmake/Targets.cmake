if(TOOLKIT_SANITIZE)
  add_compile_options(-fsanitize=${TOOLKIT_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TOOLKIT_SANITIZE})
endif()

if(TOOLKIT_PRECOMPILE)
  file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
  add_library(toolkit_precompiled OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
  target_precompile_headers(toolkit_precompiled PRIVATE
    <algorithm> <array> <bit> <charconv> <chrono> <cmath> <cstring> <deque> <filesystem> <fstream>
    <functional> <iomanip> <map> <memory> <numeric> <optional> <queue> <random> <ranges> <set>
    <span> <sstream> <string> <unordered_map> <unordered_set> <variant> <vector>)
endif()

function(toolkit_enable_warnings target)
  # Designated initialisers leave members at their defaults on purpose.
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    -Wno-missing-field-initializers $<$<BOOL:${TOOLKIT_WERROR}>:-Werror>)
endfunction()

# Most of the compiler's time goes to the standard headers, so a folder's C++ is one unit. CMake
# leaves out any file that has flags of its own.
function(toolkit_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TOOLKIT_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()

  # Clang refuses a library's precompiled header in a program, whose code is placed differently.
  get_target_property(type ${target} TYPE)
  if(TOOLKIT_PRECOMPILE AND NOT type STREQUAL EXECUTABLE)
    target_precompile_headers(${target} REUSE_FROM toolkit_precompiled)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "[.]c$")
    set_source_files_properties(${sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
  endif()
endfunction()

# One folder of core/ as the library toolkit_<folder>, with _ for each slash. It may include the
# folders of USES and those that they may, but for the headers of WITHOUT. The build fails if it
# includes any other.
function(toolkit_add_module folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "GENERATED;USES;WITHOUT")
  string(REPLACE "/" "_" name ${folder})
  list(TRANSFORM arg_USES REPLACE "/" "_")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB headers CONFIGURE_DEPENDS *.hpp)

  set(allowed ${folder})
  foreach(used IN LISTS arg_USES)
    get_target_property(inherited toolkit_${used} TOOLKIT_FOLDERS)
    list(APPEND allowed ${inherited})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  list(JOIN allowed "," allowed_text)
  list(JOIN arg_WITHOUT "," without_text)
  set(script ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake)
  add_custom_command(OUTPUT includes.checked
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR} -DALLOWED=${allowed_text}
            -DWITHOUT=${without_text} -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch includes.checked
    DEPENDS ${script} ${sources} ${headers}
    COMMENT "Checking the includes of core/${folder}"
    VERBATIM)

  add_custom_target(toolkit_${name}_includes DEPENDS includes.checked)

  add_library(toolkit_${name} STATIC ${sources} ${arg_GENERATED})
  add_dependencies(toolkit_${name} toolkit_${name}_includes)
  set_target_properties(toolkit_${name} PROPERTIES TOOLKIT_FOLDERS "${allowed}")
  list(TRANSFORM arg_USES PREPEND toolkit_)
  target_include_directories(toolkit_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(toolkit_${name} PUBLIC ${arg_USES})
  toolkit_enable_warnings(toolkit_${name})
  toolkit_compile_by_folder(toolkit_${name})
  set_property(GLOBAL APPEND PROPERTY toolkit_modules toolkit_${name})
endfunction()

# A shipped plugin, as the target toolkit_plugin_<name>. It sees the SDK and nothing of core/.
function(toolkit_add_shipped_plugin name)
  set(installation NO_INSTALL)
  if(TOOLKIT_INSTALL)
    set(installation DESTINATION ${TOOLKIT_PLUGIN_SUBDIR})
  endif()
  toolkit_add_plugin(toolkit_plugin_${name} SOURCES ${ARGN} OUTPUT_NAME ${name}
    OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TOOLKIT_PLUGIN_SUBDIR} ${installation})
  set_property(GLOBAL APPEND PROPERTY toolkit_shipped_plugins toolkit_plugin_${name})
  toolkit_enable_warnings(toolkit_plugin_${name})
  toolkit_compile_by_folder(toolkit_plugin_${name})
endfunction()

# Code that several shipped plugins may link, as the target toolkit_plugin_<name>.
function(toolkit_add_plugin_library name)
  add_library(toolkit_plugin_${name} STATIC ${ARGN})
  target_include_directories(toolkit_plugin_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(toolkit_plugin_${name} PUBLIC Toolkit::support)
  toolkit_enable_warnings(toolkit_plugin_${name})
  toolkit_compile_by_folder(toolkit_plugin_${name})
endfunction()

# FlatBuffers comes from its headers alone: Debian's static library cannot go into a shared one.
function(toolkit_use_flatbuffers target)
  target_include_directories(${target} SYSTEM PRIVATE
    $<TARGET_PROPERTY:flatbuffers::flatbuffers,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_definitions(${target} PRIVATE FLATBUFFERS_LOCALE_INDEPENDENT=0)
endfunction()
