#include "core/rewrite/edge_notes.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace toolkit {
namespace {

std::string encoding_of(const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  if (quantization.scales.size() != 1) return type_and_shape(tensor);
  return cat(type_and_shape(tensor), " (scale ", quantization.scales[0], ", zero point ",
             quantization.zero_points[0], ")");
}

std::vector<std::string> changed_edges(const Subgraph& given, const Subgraph& rewritten,
                                       const std::vector<bool>& turned) {
  std::vector<std::string> lines;
  std::size_t edge = 0;
  for (const auto& [role, side] :
       {std::pair{"input", &Subgraph::inputs}, std::pair{"output", &Subgraph::outputs}}) {
    for (std::size_t i = 0; i < (given.*side).size(); ++i) {
      const Tensor& before = given.tensors[(given.*side)[i]];
      const Tensor& after = rewritten.tensors[(rewritten.*side)[i]];
      // With as many channels as rows and columns, the shape hides the new layout.
      if (!turned.empty() && turned[edge++] && before.shape == after.shape) {
        lines.push_back(cat(role, " ", i, " ", in_quotes(after.name),
                            " is channels-last, with the same shape"));
      }
      if (encoding_of(before) == encoding_of(after)) continue;
      const bool is_only_reshaped = before.shape != after.shape && before.type == after.type;
      const auto show = is_only_reshaped ? type_and_shape : encoding_of;
      lines.push_back(cat(role, " ", i, " ", in_quotes(after.name), " is ", show(after), ", not ",
                          show(before)));
    }
  }
  return lines;
}

/// Where one image was channels-first, another that had no transpose to drop may still be.
void warn_of_unchanged_edges(const Subgraph& entry, const std::vector<bool>& turned,
                             EdgeNotes& notes) {
  std::vector<std::string> unchanged;
  std::size_t edge = 0;
  for (const auto* side : {&entry.inputs, &entry.outputs}) {
    for (const TensorId id : *side) {
      const Tensor& tensor = entry.tensors[id];
      if (!turned[edge++] && tensor.shape.size() == 4) unchanged.push_back(in_quotes(tensor.name));
    }
  }
  if (std::ranges::count(turned, true) != 0 && !unchanged.empty()) {
    notes.warnings.push_back("--io-layout found no transpose to drop at " + join(unchanged, ", "));
  }
}

}  // namespace

EdgeNotes notes_on_edges(const Subgraph& given, const Rewritten& rewritten,
                         const RewriteSettings& settings) {
  const Subgraph& entry = rewritten.graph.subgraphs[settings.entry];
  const auto lacks = [&](const char* change) {
    return std::ranges::count(rewritten.changes, change, &Change::what) == 0;
  };
  EdgeNotes notes{changed_edges(given, entry, rewritten.turned_edges)};
  if (settings.channels_last_edges) warn_of_unchanged_edges(entry, rewritten.turned_edges, notes);
  if (settings.logits && lacks(kSoftmaxChange))
    notes.warnings.emplace_back("--logits changes nothing: no output comes from a softmax");
  if (settings.int8_edges && lacks(kEdgeTypeChange)) {
    notes.warnings.emplace_back(
        "--io-type changes nothing: no input is converted to int8, and no output from it");
  }
  return notes;
}

}  // namespace toolkit
