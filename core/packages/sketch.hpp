#pragma once

#include "core/packages/contents.hpp"

namespace toolkit {

/// A sketch has the name of its folder.
inline constexpr const char* kSketchPath = "examples/RunModel/RunModel.ino";

/// Returns an Arduino sketch that runs each model once a second, and prints its outputs and time.
std::string example_sketch(const PackageContents& contents);

}  // namespace toolkit
