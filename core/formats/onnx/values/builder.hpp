// Builds one subgraph of TFLite operators from values.
#pragma once

#include <map>
#include <string>
#include <tuple>

#include "core/formats/onnx/proto/bounds.hpp"
#include "core/formats/onnx/values/value.hpp"

namespace toolkit::onnx {

/// The builders of a model's subgraphs share this.
struct Construction {
  Budget& budget;
  /// If true, a change between NCHW and NHWC is a TRANSPOSE even where it moves no byte, so that
  /// --io-layout finds it.
  bool marks_layouts = false;
  Graph graph;
  /// Layers that share weights share their transposed form. Each entry keeps its source alive.
  std::map<std::tuple<const void*, ElementType, Extents, Permutation>, std::pair<Bytes, Bytes>>
      transposed_constants;
};

/// An operator takes each operand in exactly the value's shape. So a convolution transposes its
/// image to NHWC and its result back, and between two of them that costs nothing.
///
/// Operators that no output needs are dropped at the end, so a converter may try one form and
/// return another.
class Builder {
 public:
  /// Starts a new subgraph. Computed values belong to one builder; constants suit any.
  Builder(Construction& construction, std::string_view name);

  Construction& construction() const { return construction_; }
  /// Call this before making a constant that may be larger than the operands.
  void reserve(const Extents& shape, std::size_t bytes_each) const;

  /// These add no operator. A RESHAPE or TRANSPOSE appears once an operator needs the result.
  Value reshape(Value value, Extents shape) const;
  Value transpose(Value value, const Permutation& p);

  /// Adds an operator, whose shape rule gives the result's shape and throws an InputError for
  /// operands that contradict it. By default the result has the encoding of the first operand.
  Value add(OpCode code, const Values& inputs, Options options = {},
            const std::optional<Encoding>& result = {});
  /// Does the same for several results. `shapes` is for an operator without a rule, such as IF.
  Values add_with_results(OpCode code, const Values& inputs, Options options,
                          const std::vector<Encoding>& results, const OutputShapes& shapes = {});
  /// Adds a tensor that no operator writes, such as a variable.
  Value add_tensor(Tensor tensor);

  /// Returns the axes from the outermost in memory: the transpose that needs no TRANSPOSE. Returns
  /// nothing if an axis is scattered, as after flattening a channels-last image.
  std::optional<Permutation> order_of(const Value& value) const;
  /// Returns whether an operator can take the value without a new TRANSPOSE.
  bool is_in_order(const Value& value) const;
  /// Returns the value in a tensor of its own shape, so that HeldOrder keeps its axes as they are.
  Value in_order(const Value& value);
  /// Returns a computed value's tensor as it is, with the value's scales.
  Value as_held(Value value) const;
  /// Returns the value's scales, or else any of the tensor that holds it.
  Quantization scales_of(const Value& value) const;

  Value add_input(std::string_view name, const Encoding& encoding, const Extents& shape);
  void add_output(std::string_view name, const Value& value);
  /// Makes an input of a loop's body its next output too.
  void pass_through(const Value& input) { subgraph().outputs.push_back(input.tensor); }
  /// Drops the operators that no output needs.
  SubgraphId finish();

  /// The importer names the tensors. New ones are called after this stem.
  void set_stem(std::string stem) { stem_ = std::move(stem); }
  const std::string& stem() const { return stem_; }
  /// Names the value's tensor, if it has no name yet. Only one in ONNX's layout gets the bare name.
  void offer_name(const Value& value, const std::string& name);
  /// Returns the value in a tensor that has its layout and this name, and that no other value has.
  Value isolate(const Value& value, std::string_view name);

 private:
  struct TensorState {
    bool is_named = false;
    bool is_edge = false;  // Its name must stay.
    bool is_unread_input = false;
  };

  Subgraph& subgraph() const { return construction_.graph.subgraphs[id_]; }
  TensorId new_tensor(Tensor tensor);
  void rename(TensorId id, std::string name);
  Value value_of(TensorId id, Quantization quantization) const;
  std::vector<TensorId> append(Operator op, const std::vector<Encoding>& results,
                               OutputShapes shapes = {});
  TensorId tensor_of(const Value& value, const Quantization& scales);
  TensorId constant_tensor(const Value& value, const Quantization& scales);
  TensorId rearranged(const Value& value);
  TensorId add_transpose(TensorId source, const Permutation& p);
  TensorId add_reshape(TensorId source, const Extents& shape, const Quantization& scales);
  TensorId view(TensorId source, const Extents& shape, const Quantization& scales);

  Construction& construction_;
  SubgraphId id_;
  std::string stem_;
  std::vector<TensorState> states_;
  KnownValues no_values_;

  /// These keep an operand from being made twice. The string holds the bytes of its scales.
  std::map<std::tuple<const void*, ElementType, Extents, std::string>, TensorId> constants_;
  std::map<std::tuple<TensorId, Extents, std::string>, TensorId> views_;
  std::map<std::pair<TensorId, Runs>, TensorId> rearranged_;
};

}  // namespace toolkit::onnx
