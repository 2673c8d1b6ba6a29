// Names what users give in place of a model, and the step that makes a model of it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace toolkit {

/// The content decides. The text is empty for a kind that is not known.
std::string foreign_file_kind(std::string_view content);

std::string foreign_folder_kind(const std::filesystem::path& folder);

}  // namespace toolkit
