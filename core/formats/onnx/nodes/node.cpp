#include "core/formats/onnx/nodes/node.hpp"

#include <algorithm>

#include "core/formats/onnx/values/constants.hpp"

namespace toolkit::onnx {

using proto::AttributeType;

Node::Node(Scope& scope, const proto::Node& node)
    : scope_(&scope), node_(&node), is_input_read_(node.inputs.size()) {}

std::int64_t Node::opset() const {
  if (opset_) return *opset_;
  const auto found = scope_->opsets.find(node_->domain);
  if (found == scope_->opsets.end())
    throw InputError("the model imports no opset for its domain ", in_quotes(node_->domain));
  return found->second;
}

std::string Node::description() const {
  return cat(printable(op_type()), " ", in_quotes(node_->label()));
}

std::size_t Node::input_count() const { return is_input_read_.size(); }

bool Node::has_input(std::size_t index) const {
  if (index >= input_count()) return false;
  if (operands_) return !(*operands_)[index].is_absent();
  const std::string_view name = node_->inputs[index];
  // A call may leave out an input of its function.
  const auto given = scope_->call != nullptr ? scope_->find(name) : std::nullopt;
  return !name.empty() && !(given && given->value.is_absent());
}

std::string_view Node::input_name(std::size_t index) const {
  return index < node_->inputs.size() ? node_->inputs[index] : "";
}

Value Node::input(std::size_t index) {
  Value value = tensor_or_sequence(index);
  if (value.is_sequence()) throw Refusal("input ", index, " must be a tensor, but is a sequence");
  return value;
}

Value Node::tensor_or_sequence(std::size_t index) {
  if (!has_input(index)) throw InputError("input ", index, " is missing");
  ignore_input(index);
  return operands_ ? (*operands_)[index] : scope_->at(node_->inputs[index]).value;
}

Value Node::optional_input(std::size_t index) { return has_input(index) ? input(index) : Value(); }

Values Node::inputs(std::size_t first) {
  Values values;
  for (std::size_t i = first; i < input_count(); ++i) values.push_back(input(i));
  return values;
}

Value Node::constant_input(std::size_t index) {
  Value value = input(index);
  if (!value.is_constant()) throw Refusal("input ", index, " must be a constant, but is computed");
  return value;
}

Extents Node::integer_input(std::size_t index) {
  const Value value = constant_input(index);
  if (is_real_type(value.type))
    throw InputError("input ", index, " is ", type_and_shape(value), ", but must hold integers");
  builder().reserve(value.shape, sizeof(std::int64_t));
  return integers_of(value);
}

std::optional<Value> Node::known_input(std::size_t index) {
  if (!has_input(index) || (!operands_ && !scope_->find(node_->inputs[index]))) return {};
  Value value = input(index);
  return value.is_constant() ? std::optional(std::move(value)) : std::nullopt;
}

void Node::ignore_input(std::size_t index) {
  if (index < input_count()) is_input_read_[index] = true;
}

std::string_view Node::output_name(std::size_t index) const {
  if (index == 0 && !absorbed_.empty()) return absorbed_.back()->outputs[0];
  return index < output_count() ? node_->outputs[index] : "";
}

bool Node::needs_output(std::size_t index) const {
  return scope_->flow[output_name(index)].is_needed();
}

std::optional<Value> Node::quantized_input(std::size_t index) const {
  if (operands_ || index >= input_count()) return {};
  const auto found = scope_->bindings.find(node_->inputs[index]);
  return found == scope_->bindings.end() ? std::nullopt : found->second.quantized;
}

std::optional<Value> Node::quantized_output(std::size_t index) const {
  const auto found = quantized_.find(index);
  return found == quantized_.end() ? std::nullopt : std::optional(found->second);
}

const proto::Attribute* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(node_->attributes, name, &proto::Attribute::name);
  return found == node_->attributes.end() ? nullptr : scope_->resolve(*found);
}

const proto::Attribute* Node::read(std::string_view name, AttributeType type, bool is_optional) {
  const proto::Attribute* attribute = find(name);
  if (attribute == nullptr) {
    if (is_optional) return nullptr;
    throw InputError("its attribute ", in_quotes(name), " is missing");
  }
  if (attribute->type != type || (type == AttributeType::tensor && !attribute->tensor) ||
      (type == AttributeType::graph && !attribute->graph)) {
    throw InputError("its attribute ", in_quotes(name), " has the wrong type");
  }
  ignore(name);
  // A function's nodes are read once for each call.
  builder().construction().budget.spend(attribute->integers.size() + attribute->reals.size() +
                                        attribute->texts.size());
  return attribute;
}

bool Node::has(std::string_view name) const { return find(name) != nullptr; }

std::int64_t Node::integer(std::string_view name, std::optional<std::int64_t> absent) {
  const auto* attribute = read(name, AttributeType::integer, absent.has_value());
  return attribute != nullptr ? attribute->integers[0] : *absent;
}

float Node::real(std::string_view name, std::optional<float> absent) {
  const auto* attribute = read(name, AttributeType::real, absent.has_value());
  return attribute != nullptr ? attribute->reals[0] : *absent;
}

std::string_view Node::text(std::string_view name, std::optional<std::string_view> absent) {
  const auto* attribute = read(name, AttributeType::text, absent.has_value());
  return attribute != nullptr ? attribute->texts[0] : *absent;
}

std::optional<Extents> Node::integers(std::string_view name) {
  const auto* attribute = read(name, AttributeType::integers, true);
  return attribute != nullptr ? std::optional(attribute->integers) : std::nullopt;
}

std::optional<std::vector<float>> Node::reals(std::string_view name) {
  const auto* attribute = read(name, AttributeType::reals, true);
  return attribute != nullptr ? std::optional(attribute->reals) : std::nullopt;
}

std::optional<proto::Names> Node::texts(std::string_view name) {
  const auto* attribute = read(name, AttributeType::texts, true);
  return attribute != nullptr ? std::optional(attribute->texts) : std::nullopt;
}

std::optional<Value> Node::tensor(std::string_view name) {
  const auto* attribute = read(name, AttributeType::tensor, true);
  return attribute != nullptr ? std::optional(constant_of(*attribute->tensor)) : std::nullopt;
}

const proto::Graph& Node::graph(std::string_view name) {
  const auto* attribute = read(name, AttributeType::graph, false);
  // Its names would be those around the call.
  if (attribute != &*std::ranges::find(node_->attributes, name, &proto::Attribute::name))
    throw Refusal("a subgraph that is passed to a function is not supported");
  return *attribute->graph;
}

std::optional<Extents> Node::integers_or_input(std::string_view name, std::size_t index,
                                               std::int64_t since) {
  if (opset() < since) return integers(name);
  return has_input(index) ? std::optional(integer_input(index)) : std::nullopt;
}

std::string_view Node::choice(std::string_view name,
                              std::initializer_list<std::string_view> supported) {
  const std::string_view chosen = text(name, *supported.begin());
  if (std::ranges::count(supported, chosen) != 0) return chosen;
  refusals_.push_back(unsupported_value(name));
  return *supported.begin();
}

void Node::expect(std::string_view name, std::int64_t only_and_default) {
  if (integer(name, only_and_default) != only_and_default)
    refusals_.push_back(unsupported_value(name));
}

void Node::ignore(std::string_view name) {
  const auto found = std::ranges::find(node_->attributes, name, &proto::Attribute::name);
  if (found != node_->attributes.end()) read_attributes_.insert(found->name);
}

std::string Node::unsupported_value(std::string_view name) const {
  constexpr std::size_t kLongest = 60;
  const proto::Attribute* attribute = find(name);
  if (attribute == nullptr) return cat("the default of ", name, " is not supported");
  std::string value =
      join(attribute->integers, ",") + join(attribute->reals, ",") + join(attribute->texts, ",");
  if (value.size() > kLongest) value.replace(kLongest, std::string::npos, "...");
  return cat(name, " = ", printable(value), " is not supported");
}

void Node::refuse_attribute(std::string_view name, std::string_view where) {
  throw CertainRefusal(unsupported_value(name), where.empty() ? "" : " ", where);
}

void Node::refuse_unread() {
  std::unordered_set<std::string_view> seen;
  for (const proto::Attribute& attribute : node_->attributes) {
    if (!seen.insert(attribute.name).second)
      throw InputError("it has two attributes named ", in_quotes(attribute.name));
    if (!read_attributes_.contains(attribute.name) && scope_->resolve(attribute) != nullptr)
      refusals_.push_back(cat("the attribute ", in_quotes(attribute.name), " is not supported"));
  }
  for (std::size_t i = 0; i < input_count(); ++i) {
    if (is_input_read_[i] || !has_input(i)) continue;
    refusals_.push_back(cat("input ", i, " is not supported"));
    break;
  }
}

std::optional<Node> Node::producer(std::size_t index) const {
  if (operands_ || index >= input_count()) return {};
  const proto::Links& links = scope_->flow[node_->inputs[index]];
  if (links.producer == nullptr || links.is_cut) return {};
  return Node(*scope_, *links.producer);
}

std::vector<Node> Node::consumers(std::size_t output) const {
  std::vector<Node> nodes;
  for (const proto::Node* consumer : scope_->flow[output_name(output)].consumers) {
    builder().construction().budget.spend(consumer->inputs.size());
    nodes.emplace_back(*scope_, *consumer);
  }
  return nodes;
}

bool Node::is_shown(std::size_t output) const {
  const proto::Links& links = scope_->flow[output_name(output)];
  return links.is_output || links.is_cut;
}

std::optional<Node> Node::next() const {
  constexpr std::size_t kMostOperands = 16;
  const std::string_view name = output_name(0);
  const proto::Links& links = scope_->flow[name];
  if (operands_ || links.consumers.size() != 1 || links.is_output || links.is_cut) return {};
  const proto::Node& node = *links.consumers[0];
  if (node.inputs.size() + node.outputs.size() > kMostOperands || !node.captures.empty()) return {};
  Node follower(*scope_, node);
  try {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i] == name) {
        follower.ignore_input(i);
      } else if (follower.has_input(i)) {
        const auto operand = scope_->find(node.inputs[i]);
        if (!operand || !operand->value.is_constant() || operand->is_guess) return {};
      }
    }
  } catch (const Refusal&) {  // It is for the follower to be refused.
    return {};
  }
  for (std::size_t i = 1; i < node.outputs.size(); ++i) {
    if (follower.needs_output(i)) return {};
  }
  return follower;
}

bool Node::absorb(Node& follower) {
  follower.refuse_unread();
  if (follower.refusals_.empty()) absorbed_.push_back(follower.node_);
  return follower.refusals_.empty();
}

Values Node::convert_as(std::string_view type, Values operands, std::optional<Encoding> encoding) {
  const auto found = scope_->context.converters.find({"", type});
  if (found == scope_->context.converters.end()) throw Refusal(type, " is not supported");
  Node other(*scope_, *node_);
  other.is_input_read_.assign(operands.size(), false);
  other.operands_ = std::move(operands);
  other.opset_ = opset_;
  other.result_ = std::move(encoding);
  Values results = found->second(other);
  read_attributes_.merge(other.read_attributes_);
  std::ranges::move(other.refusals_, std::back_inserter(refusals_));
  return results;
}

Values Node::convert_graph(Builder& into, const proto::Graph& body,
                           const Bindings& bindings) const {
  return scope_->context.convert_graph(*scope_, into, body, bindings);
}

Bindings Node::captures() const {
  Bindings bindings;
  std::unordered_set<std::string_view> seen;
  for (const std::string_view name : node_->captures) {
    if (seen.insert(name).second) bindings.emplace_back(name, scope_->at(name).value);
  }
  return bindings;
}

void Node::note(std::string sentence) const {
  builder().construction().budget.spend(sentence.size());
  scope_->context.notes.push_back(std::move(sentence));
}

}  // namespace toolkit::onnx
