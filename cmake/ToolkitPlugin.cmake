# toolkit_add_plugin(<target> SOURCES <file>... [PROFILES <file.json>...] [OUTPUT_NAME <name>]
#                    [OUTPUT_DIRECTORY <folder>] [DESTINATION <folder> | NO_INSTALL])
#
# Builds <name>.so, with its profiles in <name>.profiles/ beside it. The name is the target's
# unless given. Both go to OUTPUT_DIRECTORY, by default the current binary folder, and are installed
# to DESTINATION, by default the folder that a Toolkit with the same prefix searches.
function(toolkit_add_plugin target)
  cmake_parse_arguments(PARSE_ARGV 1 arg
    NO_INSTALL "OUTPUT_NAME;OUTPUT_DIRECTORY;DESTINATION" "SOURCES;PROFILES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "toolkit_add_plugin(${target}): list the source files after SOURCES")
  endif()
  if(NOT arg_OUTPUT_NAME)
    set(arg_OUTPUT_NAME ${target})
  endif()
  if(NOT arg_DESTINATION)
    set(arg_DESTINATION lib/toolkit/plugins)
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}")
  if(arg_OUTPUT_DIRECTORY)
    cmake_path(APPEND folder "${arg_OUTPUT_DIRECTORY}")
  endif()

  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE Toolkit::sdk)
  # With visible symbols, two plugins whose C++ classes have one name would share one table.
  # The generator expression keeps multi-configuration generators from adding a subfolder.
  set_target_properties(${target} PROPERTIES
    PREFIX "" SUFFIX .so OUTPUT_NAME ${arg_OUTPUT_NAME} LIBRARY_OUTPUT_DIRECTORY "$<1:${folder}>"
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(${target} PRIVATE cxx_std_20)
  endif()

  foreach(profile IN LISTS arg_PROFILES)
    cmake_path(GET profile FILENAME name)
    configure_file("${profile}" "${folder}/${arg_OUTPUT_NAME}.profiles/${name}" COPYONLY)
  endforeach()
  if(NOT arg_NO_INSTALL)
    install(TARGETS ${target} LIBRARY DESTINATION "${arg_DESTINATION}")
    if(arg_PROFILES)
      install(FILES ${arg_PROFILES} DESTINATION "${arg_DESTINATION}/${arg_OUTPUT_NAME}.profiles")
    endif()
  endif()
endfunction()
