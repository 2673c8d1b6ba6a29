# The package as a wheel holds it, made of links: PYTHONPATH=build/python imports it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/toolkit_nn)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package}/prefix)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/toolkit_nn
     toolkit_nn/*.py toolkit_nn/py.typed)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/toolkit_nn/${source} ${package}/${source} SYMBOLIC)
endforeach()
foreach(folder IN ITEMS bin lib share)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/${folder} ${package}/prefix/${folder} SYMBOLIC)
endforeach()
