// The numbers of the fields are those of onnx.proto.
#include "core/formats/onnx/proto/parse.hpp"

#include <unordered_set>

#include "core/base/error.hpp"
#include "core/formats/onnx/proto/tensors.hpp"

namespace toolkit::onnx::proto {
namespace {

std::string_view domain_named(std::string_view name) { return name == "ai.onnx" ? "" : name; }

/// Appends the names that a subgraph reads and does not define.
void add_captures(const Graph& graph, Names& captures, Budget& budget) {
  std::unordered_set<std::string_view> seen{""};
  for (const ValueInfo& input : graph.inputs) seen.insert(input.name);
  for (const Tensor& tensor : graph.initializers) seen.insert(tensor.name);
  for (const Node& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());
  const auto read = [&](std::string_view name) {
    if (seen.insert(name).second) append(captures, name, budget);
  };
  for (const Node& node : graph.nodes) {
    for (const std::string_view name : node.inputs) read(name);
    for (const std::string_view name : node.captures) read(name);
  }
  for (const ValueInfo& output : graph.outputs) read(output.name);
}

/// Before IR version 4 every initializer was also listed as an input.
void drop_initialized_inputs(Graph& graph) {
  std::unordered_set<std::string_view> constants;
  for (const Tensor& tensor : graph.initializers) constants.insert(tensor.name);
  std::erase_if(graph.inputs, [&](const ValueInfo& one) { return constants.contains(one.name); });
}

void read_opset(Message message, Opsets& opsets) {
  std::string_view domain;
  std::int64_t version = 0;
  while (message.next()) {
    if (message.tag_and_type() == delimited(1)) {
      domain = domain_named(text_of(message));
    } else if (message.tag_and_type() == varint(2)) {
      version = message.get_int64();
    } else {
      message.skip();
    }
  }
  opsets[domain] = version;
}

Dimension read_dimension(Message message) {
  Dimension dimension;
  while (message.next()) {
    if (message.tag_and_type() == varint(1)) {
      dimension.size = message.get_int64();
    } else if (message.tag_and_type() == delimited(2)) {
      dimension.name = text_of(message);
    } else {
      message.skip();
    }
  }
  return dimension;
}

class Parser {
 public:
  explicit Parser(const TensorReader& tensors) : tensors_(tensors), budget_(tensors.budget) {}

  Model read_model(Message message) {
    Model model;
    bool has_graph = false;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(7):
          if (std::exchange(has_graph, true)) throw InputError("the ONNX model has two graphs");
          model.graph = read_graph(message.get_message());
          break;
        case delimited(8):
          read_opset(message.get_message(), model.opsets);
          break;
        case delimited(25):
          read_function(message.get_message(), model);
          break;
        default:
          message.skip();
      }
    }
    if (!has_graph || model.opsets.empty()) {
      throw InputError("the ONNX model has no ", has_graph ? "opset" : "graph",
                       "; it may be cut short");
    }
    return model;
  }

 private:
  void read_tensor_type(Message message, ValueInfo& info) {
    while (message.next()) {
      if (message.tag_and_type() == varint(1)) {
        info.data_type = message.get_int64();
      } else if (message.tag_and_type() == delimited(2)) {
        info.shape.emplace();
        for (Message shape = message.get_message();
             shape.next(1, protozero::pbf_wire_type::length_delimited);) {
          append(*info.shape, read_dimension(shape.get_message()), budget_);
        }
      } else {
        message.skip();
      }
    }
  }

  ValueInfo read_value_info(Message message) {
    ValueInfo info;
    while (message.next()) {
      if (message.tag_and_type() == delimited(1)) {
        info.name = text_of(message);
      } else if (message.tag_and_type() == delimited(2)) {
        for (Message type = message.get_message();
             type.next(1, protozero::pbf_wire_type::length_delimited);) {
          read_tensor_type(type.get_message(), info);
        }
      } else {
        message.skip();
      }
    }
    return info;
  }

  Attribute read_attribute(Message message) {
    Attribute attribute;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(1):
          attribute.name = text_of(message);
          break;
        case fixed32(2):
        case fixed32(7):
        case delimited(7):
          append_floats(attribute.reals, message);
          break;
        case varint(3):
        case varint(8):
        case delimited(8):
          append_integers(attribute.integers, message, budget_);
          break;
        case delimited(4):
        case delimited(9):
          append(attribute.texts, text_of(message), budget_);
          break;
        case delimited(5):
          attribute.tensor = std::make_shared<Tensor>(tensors_.read(message.get_message()));
          break;
        case delimited(22):
          attribute.tensor = std::make_shared<Tensor>(tensors_.read_sparse(message.get_message()));
          break;
        case delimited(6):
          budget_.check_nesting(++depth_);
          budget_.spend(sizeof(Graph));
          attribute.graph = std::make_shared<Graph>(read_graph(message.get_message()));
          --depth_;
          break;
        case varint(20):
          attribute.type = AttributeType{message.get_int64()};
          break;
        case delimited(21):
          attribute.reference = text_of(message);
          break;
        default:
          message.skip();
      }
    }
    // Some writers leave out a single value that is zero or empty.
    if (attribute.type == AttributeType::integer) attribute.integers.resize(1);
    if (attribute.type == AttributeType::real) attribute.reals.resize(1);
    if (attribute.type == AttributeType::text) attribute.texts.resize(1);
    if (attribute.type == AttributeType::sparse_tensor) attribute.type = AttributeType::tensor;
    return attribute;
  }

  Node read_node(Message message) {
    budget_.check_nodes(++nodes_);
    Node node;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(1):
          append(node.inputs, text_of(message), budget_);
          break;
        case delimited(2):
          append(node.outputs, text_of(message), budget_);
          break;
        case delimited(3):
          node.name = text_of(message);
          break;
        case delimited(4):
          node.op_type = text_of(message);
          break;
        case delimited(5):
          append(node.attributes, read_attribute(message.get_message()), budget_);
          if (const auto& body = node.attributes.back().graph)
            add_captures(*body, node.captures, budget_);
          break;
        case delimited(7):
          node.domain = domain_named(text_of(message));
          break;
        case delimited(8):
          node.overload = text_of(message);
          break;
        default:
          message.skip();
      }
    }
    return node;
  }

  Graph read_graph(Message message) {
    Graph graph;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(1):
          graph.nodes.push_back(read_node(message.get_message()));
          break;
        case delimited(2):
          graph.name = text_of(message);
          break;
        case delimited(5):
          append(graph.initializers, tensors_.read(message.get_message()), budget_);
          break;
        case delimited(11):
          append(graph.inputs, read_value_info(message.get_message()), budget_);
          break;
        case delimited(12):
          append(graph.outputs, read_value_info(message.get_message()), budget_);
          break;
        case delimited(13):
          append(graph.value_infos, read_value_info(message.get_message()), budget_);
          break;
        case delimited(15):
          append(graph.initializers, tensors_.read_sparse(message.get_message()), budget_);
          break;
        default:
          message.skip();
      }
    }
    drop_initialized_inputs(graph);
    return graph;
  }

  void read_function(Message message, Model& model) {
    budget_.spend(sizeof(Function));
    Function function;
    std::string_view domain;
    std::string_view overload;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case delimited(1):
          function.body.name = text_of(message);
          break;
        case delimited(4):
          append(function.body.inputs, ValueInfo{text_of(message)}, budget_);
          break;
        case delimited(5):
          append(function.body.outputs, ValueInfo{text_of(message)}, budget_);
          break;
        case delimited(7):
          function.body.nodes.push_back(read_node(message.get_message()));
          break;
        case delimited(9):
          read_opset(message.get_message(), function.opsets);
          break;
        case delimited(10):
          domain = domain_named(text_of(message));
          break;
        case delimited(11):
          append(function.defaults, read_attribute(message.get_message()), budget_);
          break;
        case delimited(13):
          overload = text_of(message);
          break;
        default:
          message.skip();
      }
    }
    const std::string_view name = function.body.name;
    if (!model.functions.try_emplace({domain, name, overload}, std::move(function)).second)
      throw InputError("two functions are named ", in_quotes(name));
  }

  const TensorReader& tensors_;
  Budget& budget_;
  std::size_t nodes_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

Model parse(const Bytes& file, ExternalFiles& external, Budget& budget) {
  budget.add_file(file.size());
  const TensorReader tensors{file, external, budget};
  try {
    const std::string_view text = file.text();
    return Parser(tensors).read_model(Message(text.data(), text.size()));
  } catch (const protozero::exception&) {
    throw InputError("the ONNX model is damaged or cut short");
  }
}

}  // namespace toolkit::onnx::proto
