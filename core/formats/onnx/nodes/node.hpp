// What a converter may ask about its node.
#pragma once

#include "core/base/error.hpp"
#include "core/formats/onnx/nodes/scope.hpp"
#include "core/formats/onnx/values/refusal.hpp"

namespace toolkit::onnx {

/// A node is refused for any attribute or input that its converter did not read, and for any
/// needed output that it did not give. Read the attributes first: then their refusals are listed
/// even where the node follows a refused one. Each accessor throws an InputError if the node lacks
/// what it must have.
class Node {
 public:
  Node(Scope& scope, const proto::Node& node);

  std::string_view op_type() const { return node_->op_type; }
  /// Returns whether it is this operator of ONNX's own domain.
  bool is(std::string_view type) const { return node_->domain.empty() && op_type() == type; }
  /// Returns the version that the model imports of the node's domain.
  std::int64_t opset() const;
  /// From here on, and under convert_as, `opset()` is this.
  void assume_opset(std::int64_t version) { opset_ = version; }
  /// Returns text such as "Conv 'stem'".
  std::string description() const;
  Builder& builder() const { return scope_->builder; }

  // ---- Inputs and outputs

  std::size_t input_count() const;
  bool has_input(std::size_t index) const;
  /// Inputs of one name are one value. It is empty for an input that is left out.
  std::string_view input_name(std::size_t index) const;
  Value input(std::size_t index);
  /// Only this one may return a sequence.
  Value tensor_or_sequence(std::size_t index);
  /// Returns an absent value if the node leaves the input out.
  Value optional_input(std::size_t index);
  Values inputs(std::size_t first = 0);
  /// These throw a Refusal for an input that only the run gives.
  Value constant_input(std::size_t index);
  Extents integer_input(std::size_t index);
  /// Returns the input if it is a constant. It also suits a node that is not converted yet.
  std::optional<Value> known_input(std::size_t index);
  void ignore_input(std::size_t index);

  std::size_t output_count() const { return node_->outputs.size(); }
  bool needs_output(std::size_t index) const;

  /// Returns integers with scales that stand for the input, if its producer gave any. For a float
  /// they stand for just those reals. For an integer they are the same, but 128 apart if one is
  /// uint8 and the other int8. An operator that can take these leaves the input itself unused.
  std::optional<Value> quantized_input(std::size_t index) const;
  void give_quantized(std::size_t output, Value value) { quantized_[output] = std::move(value); }

  // ---- Attributes. One without a default must be there.

  bool has(std::string_view name) const;
  std::int64_t integer(std::string_view name, std::optional<std::int64_t> absent = {});
  bool flag(std::string_view name, bool absent = false) { return integer(name, absent) != 0; }
  float real(std::string_view name, std::optional<float> absent = {});
  std::string_view text(std::string_view name, std::optional<std::string_view> absent = {});
  std::optional<Extents> integers(std::string_view name);
  std::optional<std::vector<float>> reals(std::string_view name);
  std::optional<proto::Names> texts(std::string_view name);
  std::optional<Value> tensor(std::string_view name);
  const proto::Graph& graph(std::string_view name);
  /// Reads a list that is an attribute before the opset `since`, and a constant input from then on.
  std::optional<Extents> integers_or_input(std::string_view name, std::size_t index,
                                           std::int64_t since);

  /// These list a refusal for any other value, and go on, so that a node can have several.
  /// The first choice is ONNX's default, and is returned in place of a refused one.
  std::string_view choice(std::string_view name, std::initializer_list<std::string_view> supported);
  void expect(std::string_view name, std::int64_t only_and_default);
  /// For an attribute that cannot change the result.
  void ignore(std::string_view name);
  /// Throws. The message reads "NAME = VALUE is not supported", and then `where`.
  [[noreturn]] void refuse_attribute(std::string_view name, std::string_view where = "");

  // ---- Neighbours, within the node's graph

  /// Returns the node that gives an input, whose own inputs can be read.
  std::optional<Node> producer(std::size_t index) const;
  std::vector<Node> consumers(std::size_t output = 0) const;
  /// Returns whether others than its consumers see an output: the caller, or --from.
  bool is_shown(std::size_t output) const;
  /// Returns the node that alone needs the first result, if its other inputs are constants and it
  /// has one needed output. Read it with known_input. There is none under convert_as.
  std::optional<Node> next() const;
  /// Makes the first result that of `next()`, which is then not converted. That may be repeated.
  /// Returns false, and leaves the follower to be refused, if some of it was not read.
  [[nodiscard]] bool absorb(Node& follower);

  // ---- Other conversions

  /// Runs the converter of one of ONNX's own operators on this node's attributes and on other
  /// inputs, which may have scales. So QLinearConv is Conv.
  Values convert_as(std::string_view type, Values operands, std::optional<Encoding> encoding = {});
  /// Returns what convert_as asked for. A converter passes it to the operator that gives its
  /// result.
  const std::optional<Encoding>& result() const { return result_; }

  /// Converts a subgraph into this node's builder, or into a new one for an IF or a WHILE. A new
  /// one needs its own value for each of `captures()` that is computed.
  Values convert_graph(Builder& into, const proto::Graph& body, const Bindings& bindings) const;
  /// Returns what the node's subgraphs read from around it.
  Bindings captures() const;

  /// Adds a sentence to the plan's summary.
  void note(std::string sentence) const;

  // ---- For the importer

  /// Returns the refusals of attributes so far.
  const std::vector<std::string>& refusals() const { return refusals_; }
  void refuse_unread();
  const std::vector<const proto::Node*>& absorbed() const { return absorbed_; }
  /// Returns the name that a result gets.
  std::string_view output_name(std::size_t index) const;
  std::optional<Value> quantized_output(std::size_t index) const;

 private:
  const proto::Attribute* find(std::string_view name) const;
  const proto::Attribute* read(std::string_view name, proto::AttributeType type, bool is_optional);
  std::string unsupported_value(std::string_view name) const;

  Scope* scope_;
  const proto::Node* node_;
  std::optional<Values> operands_;  // Under convert_as, these take the place of its inputs.
  std::optional<Encoding> result_;
  std::optional<std::int64_t> opset_;
  std::map<std::size_t, Value> quantized_;
  std::vector<bool> is_input_read_;
  std::unordered_set<std::string_view> read_attributes_;
  std::vector<std::string> refusals_;
  std::vector<const proto::Node*> absorbed_;
};

/// It is listed even where the node's inputs are guesses. Node::refuse_attribute throws one.
class CertainRefusal : public Refusal {
 public:
  using Refusal::Refusal;
};

}  // namespace toolkit::onnx
