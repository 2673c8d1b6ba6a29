#include "core/tiles/write_tiles.hpp"

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/base/text.hpp"
#include "core/edit/editor.hpp"

namespace toolkit::tiles {
namespace {

using Integers = std::vector<std::int64_t>;

/// A converter's names run to hundreds of bytes, and each tile's would take as many of flash.
std::string end_of_name(const std::string& name) {
  constexpr std::size_t kLongest = 24;
  std::size_t start = name.size() > kLongest ? name.size() - kLongest : 0;
  while (start < name.size() && (name[start] & 0xc0) == 0x80) ++start;  // It is inside a character.
  return name.substr(start);
}

class TileWriter {
 public:
  explicit TileWriter(Subgraph& subgraph) : editor_(subgraph) {}

  void write(const TiledRun& run, const Sketch& sketch) {
    std::vector<TensorId> tensors;
    tensors.reserve(sketch.parts.size());
    for (const Sketch::Part& part : sketch.parts)
      tensors.push_back(part.is_whole ? part.tensor : add_tensor_for(part));
    std::vector<Operator> operators;
    for (const Sketch::Step& step : sketch.steps) {
      Operator& op = operators.emplace_back(Operator{.outputs = {tensors[step.output]}});
      for (const Sketch::PartId input : step.inputs) op.inputs.push_back(tensors[input]);
      const Sketch::Part& output = sketch.parts[step.output];
      switch (step.action) {
        case Sketch::Action::layer:
          op = layer(step, op);
          break;
        case Sketch::Action::slice:
          make_slice(sketch.parts[step.inputs[0]], output, op);
          break;
        case Sketch::Action::pad:
          make_pad(step, op);
          break;
        case Sketch::Action::join:
          op.code = OpCode::CONCATENATION;
          op.options.set("axis", static_cast<std::int64_t>(output.axis));
          op.options.set("fused_activation_function", std::int64_t{0});
          break;
      }
    }
    for (OperatorId id = run.first; id < run.end; ++id) editor_.erase(id);
    for (Operator& op : operators) editor_.insert_before(next_after(run), std::move(op));
  }

 private:
  OperatorId next_after(const TiledRun& run) const {
    return run.end < given_operators_ ? run.end : kNoOperator;
  }

  TensorId add_tensor_for(const Sketch::Part& part) {
    Tensor tensor = editor_.tensor(part.tensor);
    tensor.name = cat(end_of_name(tensor.name), "[", part.rows.first, ":", part.rows.end, "]");
    tensor.shape[part.axis] = length_of(part.rows);
    tensor.shape_signature.clear();
    tensor.data = {};
    return editor_.add_tensor(std::move(tensor));
  }

  /// Each tensor takes a record in the runtime's tail, so equal tables are one.
  TensorId table(const Integers& values, const Shape& shape = {}) {
    const auto [known, is_new] = tables_.try_emplace({values, shape});
    if (is_new)
      known->second = editor_.add_integers(cat("[", join(values, ","), "]"), values, shape);
    return known->second;
  }

  TensorId margins_table(const Integers& margins) {
    return table(margins, {static_cast<std::int32_t>(margins.size() / 2), 2});
  }

  Integers shape_of_output(const Operator& op) const {
    const Shape& shape = editor_.tensor(op.outputs[0]).shape;
    return {shape.begin(), shape.end()};
  }

  static void set_margin(Integers& margins, std::size_t axis, Margin margin) {
    margins[2 * axis] = margin.before;
    margins[2 * axis + 1] = margin.after;
  }

  void make_slice(const Sketch::Part& from, const Sketch::Part& part, Operator& op) {
    const Integers size = shape_of_output(op);
    Integers begin(size.size());
    begin[part.axis] = part.rows.first - from.rows.first;
    op.code = OpCode::SLICE;
    op.inputs.push_back(table(begin));
    op.inputs.push_back(table(size));
  }

  void make_pad(const Sketch::Step& step, Operator& op) {
    const std::size_t other_axis = step.cut->axis == 1 ? 2 : 1;
    Tensor& padded = editor_.tensor(op.outputs[0]);
    padded.shape[other_axis] += step.tile.across.before + step.tile.across.after;
    padded.name += "/padded";
    Integers margins(2 * padded.shape.size());
    set_margin(margins, step.cut->axis, step.tile.along);
    set_margin(margins, other_axis, step.tile.across);
    op.code = OpCode::PAD;
    op.inputs.push_back(margins_table(margins));
  }

  /// `operands` has the parts that the layer reads and writes.
  Operator layer(const Sketch::Step& step, const Operator& operands) {
    Operator op = editor_.op(step.op);
    op.outputs = operands.outputs;
    for (std::size_t i = 0; i < operands.inputs.size(); ++i)
      op.inputs[step.cut->inputs[i].slot] = operands.inputs[i];
    const Integers shape = shape_of_output(op);
    const Access access = op.kind().access;
    if (access == Access::view) {
      op = {OpCode::RESHAPE, {op.inputs[0], table(shape)}, op.outputs};
      op.options.set("new_shape", shape);
    } else if (access == Access::window) {
      op.options.set("padding", step.tile.padding);
    } else if (access == Access::pad) {
      Integers margins = *editor_.tensor(op.inputs[1]).integers();
      set_margin(margins, step.cut->axis, step.tile.along);
      op.inputs[1] = margins_table(margins);
    } else if (op.code == OpCode::TRANSPOSE_CONV) {
      op.inputs[0] = table(shape);
    } else if (op.code == OpCode::RESIZE_BILINEAR || op.code == OpCode::RESIZE_NEAREST_NEIGHBOR) {
      op.inputs[1] = table({shape[1], shape[2]});
    }
    return op;
  }

  Editor editor_;
  OperatorId given_operators_ = static_cast<OperatorId>(editor_.subgraph().operators.size());
  std::map<std::pair<Integers, Shape>, TensorId> tables_;
};

}  // namespace

Graph write_tiles(const Layers& layers, std::span<const TiledRun> runs) {
  Graph graph = layers.graph;
  {
    TileWriter writer(graph.subgraphs[layers.entry]);
    for (const TiledRun& run : runs) writer.write(run, sketch_of(layers, run).value());
  }
  return graph;
}

}  // namespace toolkit::tiles
