toolkit_add_module(base)
target_link_libraries(toolkit_base PUBLIC nlohmann_json::nlohmann_json)
target_include_directories(toolkit_base SYSTEM PUBLIC ${Boost_INCLUDE_DIRS})
