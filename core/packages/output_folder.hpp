// This writes emitted files into a folder that may hold earlier ones, and the user's own.
#pragma once

#include "core/packages/package.hpp"

namespace toolkit {

/// It replaces only what Toolkit wrote, and removes the files that only an earlier firmware had.
/// Returns warnings.
std::vector<std::string> write_package(const std::filesystem::path& folder, Package package,
                                       const std::string& name, std::vector<OutputFile> files);

}  // namespace toolkit
