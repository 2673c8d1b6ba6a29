# A Toolkit plugin to copy and change. It needs an installed Toolkit and nothing else:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=<Toolkit's prefix> [-DACME_LANGUAGE=CXX]
cmake_minimum_required(VERSION 3.25)
set(ACME_LANGUAGE C CACHE STRING "Which of the two equal plugins to build: C or CXX")
project(Acme LANGUAGES ${ACME_LANGUAGE})

if(NOT TARGET Toolkit::sdk)
  find_package(Toolkit 0.1 REQUIRED)
endif()

set(source acme.c)
if(ACME_LANGUAGE STREQUAL "CXX")
  set(source acme.cpp)
endif()
# In a wheel, the plugin lies in the package that pyproject.toml's entry point names.
if(SKBUILD)
  set(destination DESTINATION toolkit_nn_acme)
endif()
toolkit_add_plugin(acme SOURCES ${source} PROFILES acme-board.json ${destination})

# The kernel as a string, so that firmware gets the very code that was tested on this machine.
file(READ acme_kernel.h text)
string(REGEX REPLACE "[\\\\\"]" "\\\\\\0" text "${text}")
string(REPLACE "\n" "\\n\"\n\"" text "${text}")
file(CONFIGURE OUTPUT acme_kernel_text.h @ONLY
     CONTENT "static const char kAcmeKernelText[] =\n\"@text@\";\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS acme_kernel.h)
target_include_directories(acme PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
