// The state of an import. Converters see it through Node.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "core/formats/onnx/proto/flow.hpp"
#include "core/formats/onnx/values/builder.hpp"

namespace toolkit::onnx {

class Node;
struct Scope;

/// Returns a value for each output, in ONNX's shape. It may leave out the last ones.
using Converter = Values(Node& node);

/// This is one line of a family's table.
struct OperatorEntry {
  std::string_view op_type;
  Converter* convert;
  std::string_view domain = {};
};

/// Sees each node before its own converter does, and returns nothing to leave it to that.
using PatternConverter = std::optional<Values>(Node& node);

using OperatorTable = std::span<const OperatorEntry>;

/// Gives values to names of a subgraph: its inputs, and any that it takes from around it.
using Bindings = std::vector<std::pair<std::string_view, Value>>;

/// All scopes share this.
struct Context {
  /// The keys are a domain and an operator.
  std::map<std::pair<std::string_view, std::string_view>, Converter*> converters;
  std::function<Values(const Scope&, Builder&, const proto::Graph&, const Bindings&)> convert_graph;
  std::vector<std::string> notes;
};

struct Binding {
  Value value;
  /// It follows from a refused node, so its type and its shape may be wrong.
  bool is_guess = false;
  /// See Node::quantized_input.
  std::optional<Value> quantized;
};

/// This is one conversion of a graph or of a function's body.
struct Scope {
  Context& context;
  Builder& builder;
  const proto::Flow& flow;
  const proto::Opsets& opsets;
  const Scope* outer = nullptr;  // A subgraph sees its names.

  /// In a function, attributes may refer to those of this call.
  struct Call {
    const Scope& scope;
    const proto::Node& node;
    const proto::Function& function;
  };
  const Call* call = nullptr;

  std::unordered_map<std::string_view, Binding> bindings;
  std::unordered_set<const proto::Node*> absorbed;

  /// Returns nothing for a name that has no value yet. Throws a Refusal for an initializer of an
  /// unsupported type.
  std::optional<Binding> find(std::string_view name) const;
  /// Throws an InputError in place of nothing.
  Binding at(std::string_view name) const;
  bool is_guess(std::string_view name) const;

  /// Follows a reference. Returns null if the call leaves the attribute out.
  const proto::Attribute* resolve(const proto::Attribute& attribute) const;
};

}  // namespace toolkit::onnx
