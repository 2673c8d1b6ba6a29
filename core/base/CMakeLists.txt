toolkit_add_module(base SOURCES child_process.cpp effort.cpp file_set.cpp files.cpp text.cpp)

toolkit_add_module(json SOURCES json_reader.cpp USES base)
target_link_libraries(toolkit_json PUBLIC nlohmann_json::nlohmann_json)
