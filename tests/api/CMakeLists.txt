# A user's project. A test builds it against an installation; the main build, for the linter.
cmake_minimum_required(VERSION 3.25)
project(SessionUser LANGUAGES CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(Toolkit REQUIRED)
endif()
add_executable(session_user EXCLUDE_FROM_ALL session_user.cpp)
target_link_libraries(session_user PRIVATE Toolkit::session)

# tests/benchmarks/python_calls.py compares a Python session with this.
add_executable(session_repeater EXCLUDE_FROM_ALL session_repeater.cpp)
target_link_libraries(session_repeater PRIVATE Toolkit::session)
