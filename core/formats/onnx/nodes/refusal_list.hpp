#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace toolkit::onnx {

/// Holds all that cannot be converted, with a line for each kind of node and reason.
class RefusalList {
 public:
  /// `kind` is an operator, or "input".
  void add(const std::string& kind, std::string_view name, const std::string& reason);
  std::size_t count() const { return count_; }
  /// Throws a TargetError with the list, unless that is empty.
  void check_is_empty() const;

 private:
  struct Line {
    std::string first;
    std::string reason;
    std::set<std::string> names;  // A loop or a function gives the same node many times.
  };

  std::vector<Line> lines_;
  std::map<std::pair<std::string, std::string>, std::size_t> line_of_;
  std::size_t count_ = 0;
};

}  // namespace toolkit::onnx
