# `cpack` makes two .deb: the xnnpack plugin has its own, so that the rest does not depend on
# libxnnpack.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME toolkit)
set(CPACK_PACKAGE_VERSION ${PROJECT_VERSION})
set(CPACK_PACKAGE_CONTACT "Toolkit maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Fits neural networks into small devices")
set(CPACK_PACKAGE_FILE_NAME toolkit-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME toolkit)
set(CPACK_DEBIAN_MAIN_DESCRIPTION
  "Plans the memory of .tflite, .onnx and .circle models, runs them, and writes them as C.")
set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS "gcc-arm-none-eabi, libnewlib-arm-none-eabi, qemu-system-arm")
if(TARGET toolkit_plugin_xnnpack)
  string(APPEND CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS ", toolkit-xnnpack")
  set(CPACK_DEBIAN_XNNPACK_PACKAGE_DEPENDS "toolkit (= ${PROJECT_VERSION})")
  set(CPACK_DEBIAN_XNNPACK_DESCRIPTION "The plugin that plans and runs models with XNNPACK.")
endif()
include(CPack)
