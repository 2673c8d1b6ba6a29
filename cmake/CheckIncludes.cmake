# Run with -P. Fails if a file in FOLDER includes a header of core/ that is not under one of the
# folders ALLOWED, or that is among WITHOUT. Both lists are separated by commas.
cmake_minimum_required(VERSION 3.25)
string(REPLACE "," ";" allowed "${ALLOWED}")
string(REPLACE "," ";" without "${WITHOUT}")
file(GLOB sources ${FOLDER}/*.cpp ${FOLDER}/*.hpp)
foreach(source IN LISTS sources)
  file(STRINGS ${source} lines REGEX "^ *# *include +\"")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "\"([^\"]*)\"" _ "${line}")
    set(header ${CMAKE_MATCH_1})
    string(REGEX REPLACE "^core/(.+)/[^/]+$" "\\1" folder "${header}")
    if(header MATCHES "^(core|apps|api|plugins|\\.\\.)/" AND
       (NOT folder IN_LIST allowed OR header IN_LIST without))
      message(SEND_ERROR "${source} may not include ${header}: see ${FOLDER}/CMakeLists.txt")
    endif()
  endforeach()
endforeach()
