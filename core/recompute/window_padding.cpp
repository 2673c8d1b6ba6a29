#include "core/recompute/window_padding.hpp"

namespace toolkit {
namespace {

bool is_valid_padding(const WindowAxis& axis) {
  return axis.padding == 0 &&
         axis.output == window_outputs(axis.input, axis.taps, axis.stride, axis.dilation, false);
}

bool is_same_padding(const WindowAxis& axis) {
  return axis.padding == (axis.padding + padding_after(axis)) / 2 &&
         axis.output == window_outputs(axis.input, axis.taps, axis.stride, axis.dilation, true);
}

}  // namespace

bool set_window(Operator& op, const Window& window) {
  const auto& [rows, columns] = window;
  std::erase_if(op.options.entries, [](const Option& o) { return o.name.starts_with("padding_"); });
  op.options.set("stride_h", rows.stride);
  if (is_valid_padding(rows) && is_valid_padding(columns)) {
    op.options.set("padding", kValidPadding);
    return true;
  }
  if (is_same_padding(rows) && is_same_padding(columns)) {
    op.options.set("padding", kSamePadding);
    return true;
  }
  op.options.set("padding", kExplicitPadding);
  op.options.set("padding_top", rows.padding);
  op.options.set("padding_bottom", padding_after(rows));
  op.options.set("padding_left", columns.padding);
  op.options.set("padding_right", padding_after(columns));
  return op.code == OpCode::CONV_2D || op.code == OpCode::DEPTHWISE_CONV_2D;
}

}  // namespace toolkit
