// An ONNX file as plain structs. Names point into the file's bytes, which must outlive them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/shapes/shape_query.hpp"

namespace toolkit::onnx::proto {

using Names = std::vector<std::string_view>;

/// However the file stores it, `data` is dense and little-endian. It is empty for a data type that
/// has no ElementType.
struct Tensor {
  std::string_view name;
  std::int64_t data_type = 0;
  Extents shape;
  Bytes data;
};

struct Graph;

/// The values are ONNX's.
enum class AttributeType : std::int64_t {
  undefined = 0,
  real = 1,
  integer = 2,
  text = 3,
  tensor = 4,
  graph = 5,
  reals = 6,
  integers = 7,
  texts = 8,
  sparse_tensor = 11,
};

/// A single value is a list of one.
struct Attribute {
  std::string_view name;
  AttributeType type = AttributeType::undefined;
  std::string_view reference;  // In a function, it takes the value of this attribute of the call.
  std::vector<std::int64_t> integers;
  std::vector<float> reals;
  Names texts;
  std::shared_ptr<const Tensor> tensor;
  std::shared_ptr<const Graph> graph;
};

struct Node {
  std::string_view name;
  std::string_view op_type;
  std::string_view domain;  // It is empty for ONNX's own.
  std::string_view overload;
  Names inputs;  // An absent input or output has no name.
  Names outputs;
  Names captures;  // Its subgraphs read these from around it.
  std::vector<Attribute> attributes;

  /// Many exporters name no node, so messages fall back on its output.
  std::string_view label() const { return name.empty() && !outputs.empty() ? outputs[0] : name; }
};

struct Dimension {
  std::int64_t size = -1;  // It is negative if it is dynamic.
  std::string_view name;
};

struct ValueInfo {
  std::string_view name;
  std::int64_t data_type = 0;  // It is 0 for what is no tensor, such as a sequence.
  std::optional<std::vector<Dimension>> shape;
};

struct Graph {
  std::string_view name;
  std::vector<Node> nodes;
  std::vector<Tensor> initializers;
  std::vector<ValueInfo> inputs;  // Those that have an initializer are left out.
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> value_infos;
};

/// Holds a version for each domain.
using Opsets = std::map<std::string_view, std::int64_t>;

struct Function {
  Opsets opsets;
  std::vector<Attribute> defaults;
  Graph body;
};

/// It is a function's domain, name and overload.
using FunctionKey = std::tuple<std::string_view, std::string_view, std::string_view>;

struct Model {
  Opsets opsets;
  Graph graph;
  std::map<FunctionKey, Function> functions;
};

}  // namespace toolkit::onnx::proto
