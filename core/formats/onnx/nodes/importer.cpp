#include "core/formats/onnx/nodes/importer.hpp"

#include <algorithm>

#include "core/edit/editor.hpp"
#include "core/formats/onnx/nodes/input_sizes.hpp"
#include "core/formats/onnx/nodes/node.hpp"
#include "core/formats/onnx/nodes/refusal_list.hpp"
#include "core/formats/onnx/proto/data_types.hpp"
#include "core/formats/onnx/values/constants.hpp"
#include "core/formats/onnx/values/elementwise.hpp"

namespace toolkit::onnx {
namespace {

/// If a name of the cut is not ONNX's, such as "@7", all count in the whole converted model.
ImportOptions with_known_cut(ImportOptions options, const proto::Graph& graph) {
  if (options.from.empty() && options.to.empty()) return options;
  const proto::Flow whole = proto::flow_of(graph);
  const auto is_computed = [&](const std::string& name) {
    return whole[name].producer != nullptr || whole[name].is_input;
  };
  if (!std::ranges::all_of(options.from, is_computed) ||
      !std::ranges::all_of(options.to, is_computed)) {
    options.from = options.to = {};
  }
  return options;
}

proto::Names distinct_names(const std::vector<std::string>& names) {
  proto::Names distinct;
  for (const std::string& name : names) {
    if (std::ranges::count(distinct, name) == 0) distinct.emplace_back(name);
  }
  return distinct;
}

std::string kind_of_node(const proto::Node& node) {
  return cat(node.domain, node.domain.empty() ? "" : ".", node.op_type);
}

class Importer {
 public:
  Importer(const proto::Model& model, const ImportOptions& options,
           std::span<const OperatorTable> families, PatternConverter* patterns, Budget& budget)
      : model_(model),
        options_(options),
        patterns_(patterns),
        budget_(budget),
        construction_{budget, options.marks_layouts},
        sizes_(model.graph, options.input_shapes) {
    for (const OperatorTable family : families) {
      for (const OperatorEntry& entry : family) {
        if (!context_.converters.try_emplace({entry.domain, entry.op_type}, entry.convert).second)
          throw std::logic_error(cat("two families convert ", entry.op_type));
      }
    }
    context_.convert_graph = std::bind_front(&Importer::convert_subgraph, this);
  }

  ImportedGraph run() {
    const proto::Flow flow =
        proto::flow_of(model_.graph, distinct_names(options_.to), distinct_names(options_.from));
    if (flow.outputs.empty()) throw InputError("the ONNX model has no output");
    Builder builder(construction_, model_.graph.name);
    Scope scope{context_, builder, flow, model_.opsets};
    try {
      check_opset(model_.opsets, model_.graph.name);
      add_inputs(scope);
      convert_nodes(scope);
      for (const std::string_view name : flow.outputs) add_output(scope, name);
    } catch (const InputError&) {
      refusals_.check_is_empty();  // The error may only follow from a guess.
      throw;
    }
    refusals_.check_is_empty();
    builder.finish();
    remove_unused_tensors(construction_.graph);
    return {std::move(construction_.graph), std::move(context_.notes)};
  }

 private:
  void check_opset(const proto::Opsets& opsets, std::string_view graph) {
    const auto own = opsets.find("");
    if (own == opsets.end() || own->second <= kNewestOpset) return;
    refusals_.add("graph", graph,
                  cat("opset ", own->second, " is not supported; export with ", kNewestOpset,
                      " or an earlier one"));
  }

  void add_inputs(Scope& scope) {
    const bool is_cut = !options_.to.empty();
    for (std::size_t i = 0; i < model_.graph.inputs.size(); ++i) {
      const proto::ValueInfo& input = model_.graph.inputs[i];
      if (is_cut && !scope.flow[input.name].is_needed()) continue;
      const auto type = element_type_of(input.data_type);
      const bool is_supported = type && is_run_time_type(*type);
      if (!is_supported) {
        refusals_.add("input", input.name,
                      input.data_type == 0
                          ? "only tensors are supported"
                          : cat("the type ", data_type_name(input.data_type), " is not supported"));
      }
      const Extents shape = is_supported ? sizes_.shape_of_input(i)
                                         : sizes_.declared_shape(input).value_or(Extents());
      const Encoding encoding{is_supported ? *type : ElementType::float32};
      scope.bindings[input.name] = {scope.builder.add_input(input.name, encoding, shape),
                                    !is_supported};
      if (auto note = is_supported ? sizes_.note_on_input(i) : std::nullopt)
        context_.notes.push_back(*std::move(note));
    }
  }

  void add_output(Scope& scope, std::string_view name) {
    try {
      const auto [value, is_guess, quantized] = scope.at(name);
      if (is_guess) return;
      if (value.is_sequence()) throw Refusal("only tensors are supported");
      const proto::ValueInfo* info = scope.flow[name].info;
      if (info != nullptr && info->data_type != 0 &&
          element_type_of(info->data_type) != value.type) {
        throw InputError("output ", in_quotes(name), " is declared as ",
                         data_type_name(info->data_type), ", but is ", type_and_shape(value));
      }
      scope.builder.set_stem(std::string(name));
      scope.builder.add_output(name, with_infinities(scope.builder, value));
    } catch (const Refusal& refusal) {
      refusals_.add("output", name, refusal.what());
    }
  }

  void convert_nodes(Scope& scope) {
    for (const proto::Node* node : scope.flow.order) {
      if (!scope.absorbed.contains(node)) convert_node(scope, *node);
    }
  }

  void convert_node(Scope& scope, const proto::Node& source) {
    budget_.check_nodes(++converted_);
    budget_.spend(source.inputs.size() + source.outputs.size() + source.attributes.size() +
                  source.captures.size());
    const auto is_guess = [&](std::string_view name) { return scope.is_guess(name); };
    const bool follows_guess = in_guess_ || std::ranges::any_of(source.inputs, is_guess) ||
                               std::ranges::any_of(source.captures, is_guess);
    const std::size_t earlier = refusals_.count();
    Node node(scope, source);
    const std::string stem = prefix_ + std::string(node.output_name(0));
    budget_.spend(stem.size());
    scope.builder.set_stem(stem);

    std::optional<std::string> reason;
    bool is_converted = false;
    try {
      const Values results = results_of(scope, source, node, stem, follows_guess);
      bind_results(scope, node, results, follows_guess || refusals_.count() != earlier);
      is_converted = true;
    } catch (const CertainRefusal& refusal) {
      reason = refusal.what();
    } catch (const Refusal& refusal) {
      if (!follows_guess && refusals_.count() == earlier) reason = refusal.what();
    } catch (const InputError& error) {
      if (budget_.is_passed()) throw;
      if (refusals_.count() == 0 && node.refusals().empty())
        throw InputError(node.description(), ": ", error.what());
    }
    for (const std::string& one : node.refusals())
      refusals_.add(kind_of_node(source), source.label(), one);
    if (reason) refusals_.add(kind_of_node(source), source.label(), *reason);
    if (is_converted && node.refusals().empty()) return;
    for (const proto::Node* follower : node.absorbed()) scope.absorbed.erase(follower);
    guess_results(scope, source, follows_guess);
  }

  Values results_of(Scope& scope, const proto::Node& source, Node& node, const std::string& stem,
                    bool follows_guess) {
    const auto converter = context_.converters.find({source.domain, source.op_type});
    const auto function = model_.functions.find({source.domain, source.op_type, source.overload});
    if (converter == context_.converters.end() && function == model_.functions.end())
      throw CertainRefusal("the operator is not supported");
    // These hold for any graph inside the node.
    const Restore restore{*this, std::exchange(in_guess_, follows_guess),
                          std::exchange(prefix_, stem + "/"), depth_};
    if (converter == context_.converters.end())
      return convert_call({scope, source, function->second}, node);
    node.opset();
    std::optional<Values> results = patterns_(node);
    if (!results) results = converter->second(node);
    node.refuse_unread();
    return *std::move(results);
  }

  void bind_results(Scope& scope, const Node& node, const Values& results, bool is_guess) {
    for (std::size_t i = 0; i < node.output_count(); ++i) {
      if (!node.needs_output(i)) continue;
      if (i >= results.size() || results[i].is_absent())
        throw CertainRefusal("output ", i, " is not supported");
      const std::string_view name = node.output_name(i);
      Value value = results[i];
      if (scope.flow[name].is_cut && !is_guess) {
        if (value.is_sequence()) throw UsageError("--from: ", in_quotes(name), " is a sequence");
        if (value.is_constant()) {
          throw UsageError("--from: ", in_quotes(name),
                           " follows from shapes and constants alone, so it cannot be an input");
        }
        value = scope.builder.isolate(value, name);
      }
      scope.builder.offer_name(value, prefix_ + std::string(name));
      if (value.is_constant()) {
        if (value.name.empty()) value.name = name;
        if (paid_.try_emplace(value.data->data(), *value.data).second)
          budget_.spend(value.data->size());
      }
      value.quantization = {};
      scope.bindings[name] = {std::move(value), is_guess,
                              scope.flow[name].is_cut ? std::nullopt : node.quantized_output(i)};
    }
    scope.absorbed.insert(node.absorbed().begin(), node.absorbed().end());
  }

  /// The nodes after a refused one are still tried, on what the file declares for its results, or
  /// else on its first input.
  void guess_results(Scope& scope, const proto::Node& source, bool follows_guess) {
    Tensor like{.shape = {1}};
    bool is_computed = false;
    for (const std::string_view name : source.inputs) {
      const auto input = scope.bindings.find(name);
      if (is_computed || input == scope.bindings.end() || !input->second.value.is_computed())
        continue;
      const Value& value = input->second.value;
      like = {.type = value.type, .shape = {value.shape.begin(), value.shape.end()}};
      is_computed = true;
    }
    for (const std::string_view name : source.outputs) {
      if (name.empty()) continue;
      const proto::ValueInfo* info = scope.flow[name].info;
      const auto shape = info != nullptr ? sizes_.declared_shape(*info) : std::nullopt;
      const auto type = info != nullptr ? element_type_of(info->data_type) : std::nullopt;
      const bool is_declared = shape && type && is_run_time_type(*type);
      if (is_declared) check_shape(*shape);
      const Value value = scope.builder.add_tensor(
          is_declared ? Tensor{.type = *type, .shape = {shape->begin(), shape->end()}} : like);
      // What follows from constants would have been one.
      scope.bindings[name] = {value, follows_guess || !is_declared || !is_computed};
    }
  }

  Values convert_call(const Scope::Call& call, Node& node) {
    const proto::Graph& body = call.function.body;
    if (node.input_count() > body.inputs.size())
      throw InputError("it has more inputs than its function");
    check_opset(call.function.opsets, body.name);
    Bindings bindings;
    for (const proto::ValueInfo& input : body.inputs) {
      const std::size_t index = bindings.size();
      bindings.emplace_back(input.name,
                            node.has_input(index) ? node.tensor_or_sequence(index) : Value());
    }
    Scope scope{context_, call.scope.builder, flow_of(body), call.function.opsets, nullptr, &call};
    return convert_body(scope, bindings);
  }

  Values convert_subgraph(const Scope& outer, Builder& builder, const proto::Graph& body,
                          const Bindings& bindings) {
    Scope scope{context_, builder, flow_of(body), outer.opsets, &outer, outer.call};
    return convert_body(scope, bindings);
  }

  Values convert_body(Scope& scope, const Bindings& bindings) {
    budget_.check_nesting(++depth_);
    budget_.check_nodes(++converted_);
    budget_.spend(prefix_.size() + bindings.size() + scope.flow.outputs.size());
    for (const auto& [name, value] : bindings) scope.bindings[name] = {value};
    convert_nodes(scope);
    Values results;
    for (const std::string_view name : scope.flow.outputs) results.push_back(scope.at(name).value);
    --depth_;
    return results;
  }

  const proto::Flow& flow_of(const proto::Graph& body) {
    if (!flows_.contains(&body)) flows_[&body] = proto::flow_of(body);
    return flows_[&body];
  }

  /// Puts back the state of the walk when a node is done, or has failed.
  struct Restore {
    Importer& importer;
    bool in_guess;
    std::string prefix;
    std::size_t depth;

    ~Restore() {
      importer.in_guess_ = in_guess;
      importer.prefix_.swap(prefix);
      importer.depth_ = depth;
    }
  };

  const proto::Model& model_;
  const ImportOptions& options_;
  PatternConverter* patterns_;
  Budget& budget_;
  Construction construction_;
  InputSizes sizes_;
  Context context_;
  RefusalList refusals_;
  std::map<const proto::Graph*, proto::Flow> flows_;
  std::unordered_map<const void*, Bytes> paid_;  // The budget has counted these constants.
  std::size_t converted_ = 0;

  bool in_guess_ = false;  // The graph at hand is inside a node that follows a guess.
  std::string prefix_;     // The names of its tensors begin with this.
  std::size_t depth_ = 0;
};

}  // namespace

ImportedGraph import_graph(const proto::Model& model, const ImportOptions& options,
                           std::span<const OperatorTable> families, PatternConverter* patterns,
                           Budget& budget) {
  return Importer(model, with_known_cut(options, model.graph), families, patterns, budget).run();
}

}  // namespace toolkit::onnx
