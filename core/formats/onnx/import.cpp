#include "core/formats/onnx/import.hpp"

#include "core/formats/onnx/layers/table.hpp"
#include "core/formats/onnx/math/table.hpp"
#include "core/formats/onnx/movement/table.hpp"
#include "core/formats/onnx/proto/parse.hpp"
#include "core/formats/onnx/quantised/patterns.hpp"
#include "core/formats/onnx/quantised/table.hpp"
#include "core/formats/onnx/sequences/table.hpp"

namespace toolkit::onnx {

bool is_onnx(std::string_view content) {
  // After a small IR version come the producer, the domain, a version, a text, the graph or an
  // opset.
  constexpr std::string_view kSecondFields = "\x12\x1a\x22\x28\x32\x3a\x42";
  return content.size() > 8 && content[0] == '\x08' && content[1] >= 3 && content[1] < 32 &&
         kSecondFields.find(content[2]) != std::string_view::npos;
}

ImportedModel import_model(const Bytes& file, const std::optional<std::filesystem::path>& path,
                           const ImportOptions& options) {
  Budget budget;
  ExternalFiles external(path, budget);
  const proto::Model model = proto::parse(file, external, budget);
  const OperatorTable families[] = {math::table(), movement::table(), layers::table(),
                                    sequences::table(), quantised::table()};
  return {import_graph(model, options, families, quantised::convert_pattern, budget),
          external.paths()};
}

std::vector<std::string> weight_files(const Bytes& file, const std::filesystem::path& path) {
  Budget budget;
  ExternalFiles external(path, budget);
  proto::parse(file, external, budget);
  return external.paths();
}

}  // namespace toolkit::onnx
