# find_package(Toolkit): the targets Toolkit::sdk, Toolkit::session and Toolkit::toolkit (the
# program), and Toolkit's CMake functions.
include("${CMAKE_CURRENT_LIST_DIR}/ToolkitTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ToolkitPlugin.cmake")
