// Finds the flatbuffer in whatever a user gives as a model.
#pragma once

#include <filesystem>

#include "core/base/bytes.hpp"

namespace toolkit {

bool has_model_identifier(std::string_view bytes);

/// Returns the model that C source holds as an array. Throws an InputError for a file of a kind
/// that is known and is no model. Any other file comes back as it is.
Bytes model_bytes_in(const Bytes& file);

/// Throws an InputError that says what kind of folder the path is, if it is one.
void check_is_no_folder(const std::filesystem::path& path);

}  // namespace toolkit
