#include "core/formats/onnx/nodes/refusal_list.hpp"

#include "core/base/error.hpp"

namespace toolkit::onnx {

void RefusalList::add(const std::string& kind, std::string_view name, const std::string& reason) {
  constexpr std::size_t kLongestName = 200;
  ++count_;
  const auto [entry, is_new] = line_of_.try_emplace({kind, reason}, lines_.size());
  name = name.substr(0, kLongestName);
  if (is_new) lines_.push_back({cat(printable(kind), " ", in_quotes(name)), reason});
  lines_[entry->second].names.emplace(name);
}

void RefusalList::check_is_empty() const {
  if (lines_.empty()) return;
  std::string text;
  for (const auto& [first, reason, names] : lines_) {
    const std::string others =
        names.size() == 1 ? "" : cat(" and ", grouped(names.size() - 1), " more");
    text += cat("\n  ", first, others, ": ", reason);
  }
  throw TargetError("Toolkit cannot convert all of this ONNX model:", text,
                    "\nWith --to TENSOR, only the nodes before that tensor count.");
}

}  // namespace toolkit::onnx
