#include "core/report/inspection.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/base/error.hpp"
#include "core/formats/tflm_offsets.hpp"
#include "core/plan/totals.hpp"
#include "core/report/table.hpp"
#include "core/runtimes/planned_model.hpp"

namespace toolkit {
namespace {

std::string details(const Tensor& tensor) {
  std::vector<std::string> facts;
  const Quantization& quantization = tensor.quantization;
  if (quantization.scales.size() == 1) {
    facts.push_back(
        cat("scale ", quantization.scales[0], ", zero point ", quantization.zero_points[0]));
  } else if (!quantization.scales.empty()) {
    facts.push_back(cat(quantization.scales.size(), " scales on axis ", quantization.axis));
  }
  if (tensor.is_dynamic())
    facts.push_back(cat("dynamic [", join(tensor.shape_signature, ","), "]"));
  if (tensor.is_constant()) facts.emplace_back(tensor.sparsity ? "sparse constant" : "constant");
  if (tensor.is_variable) facts.emplace_back("variable");
  return join(facts, "; ");
}

std::string interface_of(const Subgraph& subgraph) {
  std::vector<Row> rows;
  for (const auto* side : {&subgraph.inputs, &subgraph.outputs}) {
    for (const TensorId id : *side) {
      const Tensor& tensor = subgraph.tensors[id];
      rows.push_back({side == &subgraph.inputs ? "input" : "output", type_and_shape(tensor),
                      tensor.name, details(tensor)});
    }
  }
  return format_table("llll", rows);
}

std::string operator_counts(const Graph& graph) {
  std::map<std::string, std::size_t> counts;
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      ++counts[op.name() + (op.code == OpCode::CUSTOM ? " (custom)" : "")];
    }
  }
  std::vector<Row> rows;
  rows.reserve(counts.size());
  for (const auto& [name, count] : counts) rows.push_back({cat(count, " x"), name});
  return "\nOperators:\n" + format_table("rl", rows);
}

std::string contents(const Graph& graph, SubgraphId id, const std::optional<StoredPlan>& plan) {
  std::vector<Row> operators{{"operator", "kind", "inputs", "outputs"}};
  for (const Operator& op : graph.subgraphs[id].operators) {
    operators.push_back({std::to_string(operators.size() - 1), op.name(), join(op.inputs, " "),
                         join(op.outputs, " ")});
  }
  std::vector<Row> tensors{{"tensor", "type", "bytes", "offset", "details", "name"}};
  for (const Tensor& tensor : graph.subgraphs[id].tensors) {
    const BufferId buffer = BufferId::of({id, static_cast<TensorId>(tensors.size() - 1)});
    const bool placed = plan && plan->addresses.contains(buffer);
    tensors.push_back({std::to_string(buffer.index), type_and_shape(tensor), grouped(tensor.size()),
                       placed ? grouped(plan->addresses.at(buffer).offset) : "", details(tensor),
                       tensor.name});
  }
  return cat("\n", format_table("rlll", operators), "\n", format_table("rlrrll", tensors));
}

std::string author_of(const ModelFile& model, const StoredPlan& plan) {
  if (plan.record) {
    return cat("Toolkit for ", printable(plan.record->profile.name),
               plan.rules.overlap ? " with overlap" : "");
  }
  return read_pinned_offsets(model) ? "Vela" : "another tool";
}

std::string plan_line(const ModelFile& model, const StoredPlan& plan) {
  std::size_t tensors = 0;
  std::map<std::size_t, std::uint64_t> tops;  // Each arena has one.
  for (const auto& [id, address] : plan.addresses) {
    if (id.kind != BufferId::Kind::tensor) continue;
    ++tensors;
    std::uint64_t& top = tops[address.memory];
    top = std::max(top, address.offset + model.graph[id.tensor()].size());
  }
  std::uint64_t bytes = 0;
  for (const auto& [arena, top] : tops) bytes += top;
  return cat("for ", plan.runtime.name, plan.rules.split_arenas ? " (split arenas)" : "", ", by ",
             author_of(model, plan), "; ", counted(tensors, "tensor"), " in ",
             counted(bytes, "byte"), ", scratch aside");
}

}  // namespace

std::string inspect_model(const ModelFile& model, const std::string& name, bool verbose) {
  const Graph& graph = model.graph;
  std::optional<StoredPlan> plan;
  std::string plan_text = "none";
  try {
    plan = read_planned_model(model);
    if (plan) plan_text = plan_line(model, *plan);
  } catch (const InputError& error) {
    plan_text = cat("unreadable: ", error.what());
  }

  std::vector<SubgraphId> all(graph.subgraphs.size());
  std::iota(all.begin(), all.end(), 0);
  std::string text =
      cat(printable(name), ": ", model.converted_from,
          model.converted_from.empty() ? "" : ", converted to ",
          model.format == Format::tflite ? "TFLite" : "Circle", ", ",
          counted(model.bytes.size(), "byte"), ", of which ", grouped(weights_bytes(graph, all)),
          " are weights\nPlan: ", plan_text, "\n");
  for (const SubgraphId id : all) {
    const Subgraph& subgraph = graph.subgraphs[id];
    text += cat("\nSubgraph ", id, subgraph.name.empty() ? "" : " " + in_quotes(subgraph.name));
    for (const Signature& signature : graph.signatures) {
      if (signature.subgraph == id) text += ", signature " + in_quotes(signature.name);
    }
    text += cat(": ", counted(subgraph.operators.size(), "operator"), ", ",
                counted(subgraph.tensors.size(), "tensor"), "\n", interface_of(subgraph),
                verbose ? contents(graph, id, plan) : "");
  }
  text += operator_counts(graph);
  if (!model.notes.empty()) text += cat("\n", join(model.notes, "\n"), "\n");
  std::vector<Row> metadata;
  metadata.reserve(model.metadata.size());
  for (const Metadata& entry : model.metadata) {
    metadata.push_back({entry.name, counted(entry.data.size(), "byte")});
  }
  return metadata.empty() ? text : text + "\nMetadata:\n" + format_table("lr", metadata);
}

}  // namespace toolkit
