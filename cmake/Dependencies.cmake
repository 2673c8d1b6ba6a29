# Whoever builds through pip sees little but the last message, so it names all that is missing.
find_package(Boost 1.74 CONFIG QUIET COMPONENTS program_options)
find_package(FlatBuffers QUIET)
find_package(nlohmann_json 3.11 QUIET)
find_path(TOOLKIT_PROTOZERO_DIR protozero/pbf_reader.hpp)

set(missing "")
if(NOT Boost_FOUND)
  string(APPEND missing
    "  Boost 1.74 or later, with Program_options (libboost-dev libboost-program-options-dev)\n")
endif()
if(NOT TARGET flatbuffers::flatc)
  string(APPEND missing "  FlatBuffers, with flatc (libflatbuffers-dev flatbuffers-compiler)\n")
endif()
if(NOT nlohmann_json_FOUND)
  string(APPEND missing "  nlohmann/json 3.11 or later (nlohmann-json3-dev)\n")
endif()
if(NOT TOOLKIT_PROTOZERO_DIR)
  string(APPEND missing "  protozero (libprotozero-dev)\n")
endif()
if(missing)
  message(FATAL_ERROR "Toolkit cannot be built without these libraries:\n${missing}"
    "Install them (Debian's names are in brackets), or set CMAKE_PREFIX_PATH to where they are. "
    "A wheel that is already built needs none of them.")
endif()
