#include <algorithm>
#include <cctype>

#include "plugins/cmsisnn/tuned.hpp"
#include "plugins/cmsisnn/tuned_layer.hpp"
#include "plugins/common/c_text.hpp"
#include "plugins/common/types.hpp"
#include "plugins/portable/emit.hpp"

namespace toolkit::cmsisnn {
namespace {

void ship_tuned(const std::string& file, const sdk::Emitter& out) {
  static const plugins::KernelSources sources{
#include "tuned_kernels.inc"
  };
  sources.ship(file, out);
}

/// The designated initialisers of a kernel's parameters.
class TunedParams {
 public:
  void set(const std::string& member, const std::string& text) {
    members_.push_back("." + member + " = " + text);
  }
  void set(const std::string& member, std::int64_t value) { set(member, std::to_string(value)); }
  void set_output(const std::string& prefix, const sdk::Values& values) {
    set(prefix + "offset", values.integer("output_offset"));
    set(prefix + "least", values.integer("activation_min"));
    set(prefix + "most", values.integer("activation_max"));
  }
  std::string text() const { return plugins::braced(members_, 1); }

 private:
  std::vector<std::string> members_;
};

/// Defines the loop for these traits, once, and returns its name.
std::string instantiate_loop(const PackedLayer& packed, const sdk::Emitter& out) {
  std::string name = packed.macro;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  std::string arguments;
  for (const std::int64_t trait : packed.traits) {
    name += "_" + std::to_string(trait);
    arguments += ", " + std::to_string(trait);
  }
  out.support(name.c_str(), (packed.macro + "(" + name + arguments + ")\n").c_str());
  return name;
}

std::string axis_text(const plugins::WindowAxis& axis) {
  std::vector<std::string> items;
  for (const std::int64_t value :
       {axis.input, axis.output, axis.taps, axis.stride, axis.dilation, axis.padding}) {
    items.push_back(std::to_string(value));
  }
  return plugins::braced(items);
}

void set_tuned_window(const TunedLayer& layer, const sdk::Operator& op, TunedParams& params,
                      const sdk::Emitter& out) {
  const auto& [batches, rows, columns, inputs, outputs] = layer.window;
  params.set("window.batches", batches);
  params.set("window.rows", axis_text(rows));
  params.set("window.columns", axis_text(columns));
  params.set("window.input_channels", inputs);
  if (layer.form == TunedLayer::Form::pointwise) return;

  const bool is_filter = layer.form == TunedLayer::Form::depthwise;
  if (is_filter || columns.dilation == 1) {
    const auto outputs_past = [&](std::int64_t reach) {
      return plugins::round_up(std::max<std::int64_t>(reach, 0), layer.window.columns.stride) /
             layer.window.columns.stride;
    };
    params.set("window.first_inner", outputs_past(columns.padding));
    params.set("window.end_inner", columns.output - outputs_past(columns.overhang()));
  }
  if (!layer.window.reads_padding()) return;
  // Round sizes let layers share one table.
  const std::int64_t blank = plugins::round_up(is_filter ? inputs : columns.taps * inputs, 256);
  const auto zero_point = static_cast<std::int8_t>(op.input(0).zero_point());
  params.set("window.blank", out.table("blank", std::vector(blank, zero_point), 4, 16));
  if (is_filter) params.set("blank_pixels", (blank - inputs) / layer.step + 1);
}

TunedParams layer_params(const TunedLayer& layer, const sdk::Operator& op,
                         const sdk::Values& values, const sdk::Emitter& out) {
  const PackedLayer packed = pack_layer(layer, op, values);
  TunedParams params;
  if (layer.form != TunedLayer::Form::dense) set_tuned_window(layer, op, params, out);
  const std::string table = out.table("packed", packed.words);
  const auto set_weights = [&](const std::string& name, std::int64_t step, std::int64_t channels) {
    params.set(name + ".packed", table);
    params.set(name + ".step", step);
    params.set(name + ".depth", layer.depth);
    params.set(name + ".channels", channels);
    params.set_output(name + ".", values);
  };
  set_weights("weights", layer.step, layer.window.output_channels);
  if (layer.joins_pixels()) {
    params.set("join", layer.depth / layer.step);
    set_weights("joined", layer.depth, layer.depth);
  }
  params.set(layer.form == TunedLayer::Form::depthwise ? "filter" : "products",
             instantiate_loop(packed, out));
  if (layer.form == TunedLayer::Form::conv) {
    params.set("patches_at", layer.patches_at());
    params.set("rows_at", layer.rows_at());
  }
  if (layer.form == TunedLayer::Form::conv || layer.form == TunedLayer::Form::dense)
    params.set("pixels", layer.pixels);
  return params;
}

TunedParams addition_params(const sdk::Operator& op, const sdk::Values& values, bool by_rows) {
  const bool second_is_fine = op.input(1).scale() <= op.input(0).scale();
  const std::string fine = second_is_fine ? "input2_" : "input1_";
  const std::string coarse = second_is_fine ? "input1_" : "input2_";
  const auto right_shift = [&](const std::string& prefix) {
    return std::max<std::int64_t>(-values.integer(prefix + "shift"), 1);
  };
  // A factor of one half has no shift of its own. It gets one, and an input twice as large.
  const std::int64_t lift = values.integer(fine + "shift") == 0 ? 1 << 21 : 1 << 20;
  const std::int64_t offset = values.integer("output_offset");
  const std::int64_t rows = by_rows ? op.output().dim(1) : 1;
  TunedParams params;
  params.set("addition.fine_lift", lift);
  params.set("addition.fine_offset", values.integer(fine + "offset") * lift);
  params.set("addition.coarse_offset", values.integer(coarse + "offset") * (1 << 19));
  params.set("addition.least", values.integer("activation_min") - offset);
  params.set("addition.most", values.integer("activation_max") - offset);
  params.set("addition.fine.multiplier", values.integer(fine + "multiplier"));
  params.set("addition.fine.right", right_shift(fine));
  params.set("addition.sum.multiplier", values.integer("output_multiplier"));
  params.set("addition.sum.right", right_shift("output_"));
  params.set("addition.offset", offset);
  params.set("fine_input", second_is_fine ? 1 : 0);
  params.set("rows", rows);
  params.set("row_size", op.output().elements() / rows);
  return params;
}

TunedParams average_params(const sdk::Operator& op, const sdk::Values& values) {
  TunedParams params;
  params.set("rows", op.input(0).dim(1));
  params.set("columns", op.input(0).dim(2));
  params.set("channels", op.input(0).dim(3));
  params.set("least", values.integer("activation_min"));
  params.set("most", values.integer("activation_max"));
  return params;
}

TunedParams dense_rows_params(const sdk::Operator& op, const sdk::Values& values,
                              const sdk::Emitter& out) {
  const auto table = [&](const char* name) {
    const auto integers = values.integers(name);
    return out.table(name, std::vector<std::int32_t>(integers.begin(), integers.end()));
  };
  TunedParams params;
  params.set("rows", op.input(0).dim(1));
  params.set("row_size", op.input(0).elements() / op.input(0).dim(1));
  params.set("units", op.input(1).dim(0));
  params.set("biases", table("folded_bias"));
  params.set("per_channel", values.integers("multipliers").size() > 1 ? 1 : 0);
  params.set("multipliers", table("multipliers"));
  params.set("shifts", table("shifts"));
  params.set_output("", values);
  return params;
}

}  // namespace

void emit_tuned(const sdk::Operator& op, Core core, const sdk::Values& values,
                const tk_emit_call& call, const sdk::Emitter& out) {
  const sdk::Kernel kernel = choose_tuned(op, core).value();
  const bool by_rows = call.end_row != nullptr;
  plugins::portable::ship("tkp_call.h", out);
  ship_tuned(core == Core::mve ? "tkt_mve.h" : "tkt_dsp.h", out);

  std::string function = kernel.name;
  TunedParams params;
  std::vector<std::size_t> unread_inputs;
  if (op.name() == "ADD") {
    params = addition_params(op, values, by_rows);
  } else if (op.name() == "AVERAGE_POOL_2D") {
    params = average_params(op, values);
  } else if (op.name() == "FULLY_CONNECTED" && by_rows) {
    function += "_rows";
    plugins::portable::ship("tkp_math.h", out);
    params = dense_rows_params(op, values, out);
    unread_inputs = {2};
  } else {
    params = layer_params(tuned_layer(op, core), op, values, out);
    unread_inputs = {1, 2};
  }
  ship_tuned(function + ".c", out);
  out.statement("static const " + function + "_params params = " + params.text() + ";");
  plugins::portable::declare_call(op, call, kernel.buffers.size(), unread_inputs, out);
  out.statement("return " + function + "(&params, &call);");
}

}  // namespace toolkit::cmsisnn
