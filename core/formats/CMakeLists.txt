set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
set(generated_headers ${generated}/model_generated.h ${generated}/options_generated.h
                      ${generated}/options_bfbs_generated.h)
add_custom_command(OUTPUT ${generated_headers}
  COMMAND flatbuffers::flatc --cpp --scoped-enums --bfbs-gen-embed -o ${generated}
          model.fbs options.fbs
  DEPENDS model.fbs options.fbs
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

toolkit_add_module(formats GENERATED ${generated_headers} USES intake shapes)
target_include_directories(toolkit_formats SYSTEM PRIVATE ${generated})
target_link_libraries(toolkit_formats PRIVATE Boost::headers)
toolkit_use_flatbuffers(toolkit_formats)
