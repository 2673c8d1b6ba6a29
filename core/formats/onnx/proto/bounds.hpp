// What keeps a small file from asking for much time or memory. docs/reference/limits.md states it.
#pragma once

#include <cstdint>

#include "core/shapes/shape_query.hpp"

namespace toolkit::onnx {

/// Throws an InputError for a shape that no tensor may have.
void check_shape(const Extents& shape);

/// Each function throws an InputError once its limit is passed.
class Budget {
 public:
  /// The bytes that may be made grow with those that are read.
  void add_file(std::uint64_t bytes);
  /// Pays for bytes that are about to be made: lists, names, and unpacked or folded constants.
  void spend(std::uint64_t bytes);
  void check_nodes(std::size_t count);
  void check_nesting(std::size_t depth);

  /// If true, there is no use in going on.
  bool is_passed() const { return is_passed_; }

 private:
  std::uint64_t read_ = 0;
  std::uint64_t spent_ = 0;
  bool is_passed_ = false;
};

}  // namespace toolkit::onnx
