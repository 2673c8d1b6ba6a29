#pragma once

#include <stdexcept>

#include "core/base/text.hpp"

namespace toolkit::onnx {

/// A node is right, but cannot be converted; a wrong one gets an InputError. The importer lists
/// the node with this reason, and goes on. Equal reasons share a line, so they name no node.
class Refusal : public std::runtime_error {
 public:
  template <class... Parts>
  explicit Refusal(const Parts&... parts) : std::runtime_error(cat(parts...)) {}
};

}  // namespace toolkit::onnx
