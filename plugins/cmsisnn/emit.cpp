#include "plugins/cmsisnn/emit.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "plugins/cmsisnn/call_writer.hpp"
#include "plugins/cmsisnn/native.hpp"
#include "toolkit/quantize.hpp"
#include "toolkit/support/kernel_sources.hpp"

namespace toolkit::cmsisnn {
namespace {

using plugins::Window;
using plugins::WindowAxis;

/// The header, and checks that the library is built as the plan assumes.
std::string library_preamble(const Build& build) {
  const auto refuse = [](const std::string& condition, const std::string& message) {
    return "#if " + condition + "\n#error \"" + message + "\"\n#endif\n";
  };
  const auto match = [&](const char* macro, bool planned, const std::string& message) {
    return refuse(std::string(planned ? "!" : "") + "defined(" + macro + ")", message);
  };
  const auto match_core = [&](const char* macro, bool planned, const std::string& feature) {
    return match(macro, planned,
                 "This model was planned for a core " +
                     std::string(planned ? "with " : "without ") + feature +
                     ": check -mcpu and the target profile");
  };
  return "#include \"arm_nnfunctions.h\"\n\n"
         "/* The library's kernels, and their scratch, depend on the core. */\n" +
         match_core("ARM_MATH_DSP", build.core != Core::plain, "the DSP extension") +
         match_core("ARM_MATH_MVEI", build.core == Core::mve, "Helium (MVE)") +
         match("CMSIS_NN_USE_SINGLE_ROUNDING", false,
               "This model needs CMSIS-NN without CMSIS_NN_USE_SINGLE_ROUNDING") +
         "/* Its headers have no version number, but this type came with 7.0.0. */\n"
         "typedef cmsis_nn_transpose_params tkc_needs_cmsis_nn_7_or_later;\n";
}

/// Swaps the last two axes of a stack of matrices.
template <class T>
std::vector<T> transposed(const std::vector<T>& stack, std::int64_t rows, std::int64_t columns) {
  std::vector<T> result(stack.size());
  for (std::int64_t i = 0; i < std::ssize(stack); ++i) {
    const std::int64_t within = i % (rows * columns);
    result.begin()[i - within + within % columns * rows + within / columns] = stack.begin()[i];
  }
  return result;
}

/// An OHWI filter, turned by half a circle.
std::vector<std::int8_t> flipped(const sdk::Tensor& filter) {
  std::vector<std::int8_t> weights = filter.values<std::int8_t>();
  const auto reverse_runs = [&](std::int64_t size) {
    for (auto run = weights.begin(); run != weights.end(); run += size)
      std::reverse(run, run + size);
  };
  reverse_runs(filter.elements() / filter.dim(0));
  reverse_runs(filter.dim(3));
  return weights;
}

std::string tile(const Window& window, std::int64_t WindowAxis::* member) {
  return initialiser({window.columns.*member, window.rows.*member});
}

std::string input_dims(const CallWriter& c, const Window& window, const Band& band) {
  return c.banded("dims", "input_dims",
                  {window.batches, band.input_rows, window.columns.input, window.input_channels});
}

std::string output_dims(const CallWriter& c, const Window& window, const Band& band) {
  return c.banded(
      "dims", "output_dims",
      {window.batches, band.output_rows, window.columns.output, window.output_channels});
}

/// Where an operator has the operands of one of the library's convolutions.
struct ConvolutionOperands {
  std::string filter;
  std::int64_t filter_depth;
  std::size_t input = 0;
  std::size_t bias = 2;
  std::string upscale = "NULL";
};

void write_convolution_call(const CallWriter& c, const Window& window,
                            const ConvolutionOperands& operands) {
  const std::string& function = c.call.function;
  const bool depthwise = function.starts_with("arm_depthwise");
  const bool scatters = function == "arm_transpose_conv_s8";
  const std::int64_t channels = window.output_channels;
  const Band band = c.band(window.rows);

  Terms params{c.values.integer("input_offset"), c.values.integer("output_offset")};
  if (depthwise) params.emplace_back(channels / window.input_channels);
  params.emplace_back(tile(window, &WindowAxis::stride));
  params.emplace_back(initialiser({window.columns.padding, band.top_padding}));
  if (scatters) params.emplace_back("{0, 0}");  // padding_offsets, which it does not read
  params.emplace_back(tile(window, &WindowAxis::dilation));
  params.emplace_back(c.activation());
  const std::string kind = depthwise ? "dw_" : scatters ? "transpose_" : "";

  std::string bias = c.bias(operands.bias, channels);
  if (function == "arm_convolve_s16") {
    bias =
        c.varying("bias_data", "bias", {bias, c.has_wide_bias(operands.bias) ? "false" : "true"});
  }
  Terms arguments{c.context()};
  if (scatters) arguments.push_back(arguments.front());  // output_ctx, likewise
  const Terms common{c.banded(kind + "conv_params", "params", params),
                     c.per_channel_quantization(channels),
                     input_dims(c, window, band),
                     c.input(operands.input, band.first_input_row),
                     c.fixed("dims", "filter_dims",
                             {depthwise ? 1 : channels, window.rows.taps, window.columns.taps,
                              operands.filter_depth}),
                     operands.filter,
                     c.fixed("dims", "bias_dims", {1, 1, 1, channels}),
                     bias};
  arguments.insert(arguments.end(), common.begin(), common.end());
  if (function == "arm_convolve_s8") arguments.emplace_back(operands.upscale);
  arguments.emplace_back(output_dims(c, window, band));
  arguments.emplace_back(c.output());
  c.finish(arguments);
}

void write_convolution(const CallWriter& c) {
  const Window window = plugins::window_of(c.op);
  const sdk::Tensor filter = c.op.input(1);
  if (!c.call.rearranges_filter)
    return write_convolution_call(c, window, {c.input(1), filter.dim(3)});
  // A depthwise layer of one channel is a convolution.
  const auto weights =
      transposed(filter.values<std::int8_t>(), filter.dim(1) * filter.dim(2), filter.dim(3));
  write_convolution_call(c, window,
                         {c.out.table("filter", weights, 0, c.call.weights_over_read), 1});
}

void write_transposed_convolution(const CallWriter& c) {
  Window window = plugins::transposed_window_of(c.op);
  ConvolutionOperands operands{c.input(1), window.input_channels, 2, 3};
  if (c.call.rearranges_filter) {
    // A convolution over the input spread out by the stride, which the library does as it reads.
    operands.filter = c.out.table("filter", flipped(c.op.input(1)), 0, c.call.weights_over_read);
    operands.upscale =
        c.fixed("dims", "upscale", {0, window.rows.stride, window.columns.stride, 0});
    for (WindowAxis* axis : {&window.rows, &window.columns}) {
      axis->input *= std::exchange(axis->stride, 1);
      axis->padding = axis->taps - 1 - axis->padding;
    }
  }
  write_convolution_call(c, window, operands);
}

void write_pool(const CallWriter& c) {
  const Window window = plugins::window_of(c.op);
  const Band band = c.band(window.rows);
  const Terms params{tile(window, &WindowAxis::stride),
                     initialiser({window.columns.padding, band.top_padding}), c.activation()};
  c.finish({c.context(), c.banded("pool_params", "params", params), input_dims(c, window, band),
            c.input(0, band.first_input_row),
            c.fixed("dims", "filter_dims", {1, window.rows.taps, window.columns.taps, 1}),
            output_dims(c, window, band), c.output()});
}

/// The context in which MVE finds, for each row of weights, what the offsets and the bias add.
std::string sums_context(const CallWriter& c, bool with_bias, std::size_t scratch_index) {
  if (c.call.kernel_sums == 0) return c.context();
  const sdk::Tensor weights = c.op.input(1);
  const std::int64_t depth = weights.dim(1);
  const std::int64_t input_offset = -c.op.input(0).zero_point();
  const std::int64_t filter_offset = with_bias ? -weights.zero_point() : 0;
  const bool adds_bias = with_bias && c.op.has_input(2);
  if (!has_constant_parameters(c.op)) {
    c.invoke("", "arm_vector_sum_s8",
             {"(int32_t*)" + c.scratch(scratch_index), depth, weights.dim(0), c.input(1),
              input_offset, filter_offset, adds_bias ? c.input(2) : "NULL"});
    return c.varying("context", "sums", {"(void*)" + c.scratch(scratch_index), c.call.kernel_sums});
  }
  std::vector<std::int32_t> sums(static_cast<std::size_t>(weights.dim(0)));
  if (adds_bias) sums = c.op.input(2).values<std::int32_t>();
  const auto stored = weights.values<std::int8_t>();
  auto row = stored.begin();
  for (std::int32_t& sum : sums) {
    const std::int64_t total = std::accumulate(row, row + depth, depth * filter_offset);
    sum = static_cast<std::int32_t>(sum + input_offset * total);
    row += depth;
  }
  return c.fixed("context", "sums", {"(void*)" + c.out.table("sums", sums), c.call.kernel_sums});
}

Terms product_params(const CallWriter& c) {
  return {c.values.integer("input_offset"), c.values.integer("filter_offset"),
          c.values.integer("output_offset"), c.activation()};
}

void write_fully_connected(const CallWriter& c) {
  const std::int64_t units = c.op.input(1).dim(0);
  const std::int64_t depth = c.op.input(1).dim(1);
  if (c.call.function.starts_with("arm_convolve")) {
    return write_convolution_call(c, pointwise_convolution_of(c.op), {c.input(1), depth});
  }
  const std::int64_t batches = c.op.input(0).elements() / depth;
  const bool per_channel = c.op.input(1).scales().size() > 1;
  const bool takes_bias = c.op.has_input(2) && c.call.kernel_sums == 0;
  c.finish({sums_context(c, true, 0), c.fixed("fc_params", "params", product_params(c)),
            per_channel ? c.per_channel_quantization(units) : c.per_tensor_quantization(),
            c.fixed("dims", "input_dims", {batches, 1, 1, depth}), c.input(0),
            c.fixed("dims", "filter_dims", {depth, 1, 1, units}), c.input(1),
            c.fixed("dims", "bias_dims", {1, 1, 1, units}), takes_bias ? c.input(2) : "NULL",
            c.fixed("dims", "output_dims", {batches, 1, 1, units}), c.output()});
}

/// The shape with leading 1s, to rank 4.
Terms four_dims(const sdk::Tensor& tensor) {
  Terms dims(static_cast<std::size_t>(4 - tensor.rank()), 1);
  dims.insert(dims.end(), tensor.shape().begin(), tensor.shape().end());
  return dims;
}

void write_batch_matmul(const CallWriter& c) {
  Terms arguments{
      c.context(),
      c.fixed("bmm_params", "params", {"false", "false", initialiser(product_params(c))}),
      c.per_tensor_quantization()};
  for (const std::size_t index : {0, 1}) {
    const sdk::Tensor operand = c.op.input(index);
    const auto table = [&](const auto& stack) {
      return c.out.table("transposed", transposed(stack, operand.dim(-2), operand.dim(-1)));
    };
    Terms dims = four_dims(operand);
    std::string data = c.input(index);
    if (needs_transposing(c.op, index)) {
      std::swap(dims[2], dims[3]);
      data = operand.type() == TK_INT8 ? table(operand.values<std::int8_t>())
                                       : table(operand.values<std::int16_t>());
    }
    arguments.emplace_back(c.fixed("dims", index == 0 ? "left_dims" : "right_dims", dims));
    arguments.emplace_back(data);
  }
  arguments.emplace_back(c.fixed("dims", "output_dims", four_dims(c.op.output())));
  arguments.emplace_back(c.output());
  c.finish(arguments);
}

void write_svdf(const CallWriter& c) {
  const sdk::Tensor input = c.op.input(0);
  const sdk::Tensor by_feature = c.op.input(1);
  const sdk::Tensor by_time = c.op.input(2);
  const sdk::Tensor state = c.op.input(4);
  const sdk::Tensor output = c.op.output();
  const bool wide_state = state.type() == TK_INT16;
  const auto dims = [&](const char* name, const sdk::Tensor& matrix) {
    return c.fixed("dims", name, {matrix.dim(0), matrix.dim(1), 1, 1});
  };
  // As in TFLM, the ratios are taken in float, and there is no activation.
  const auto factor = [&](const char* name, float ratio) {
    const sdk::FixedPoint fixed = sdk::to_fixed_point(ratio);
    return c.fixed("per_tensor_quant_params", name, {fixed.multiplier, fixed.shift});
  };
  const auto sums = [&](const char* name, std::size_t index, std::int64_t count) {
    return c.varying("context", name, {"(void*)" + c.scratch(index), 4 * input.dim(0) * count});
  };
  Terms arguments{sums("filter_sums", 0, by_feature.dim(0)),
                  sums("unit_sums", 1, output.dim(1)),
                  c.fixed("svdf_params", "params",
                          {c.op.options().integer("rank"), input.zero_point(), output.zero_point(),
                           wide_state ? "{INT16_MIN, INT16_MAX}" : "{INT8_MIN, INT8_MAX}",
                           "{INT8_MIN, INT8_MAX}"}),
                  factor("to_state", input.scale() * by_feature.scale() / state.scale()),
                  factor("to_output", state.scale() * by_time.scale() / output.scale()),
                  dims("input_dims", input),
                  c.input(0),
                  dims("state_dims", state),
                  c.input(4),
                  dims("feature_dims", by_feature),
                  c.input(1),
                  dims("time_dims", by_time),
                  c.input(2),
                  c.fixed("dims", "bias_dims", {output.dim(1), 1, 1, 1}),
                  c.op.has_input(3) ? c.input(3) : "NULL",
                  dims("output_dims", output),
                  c.output()};
  if (!wide_state) arguments.insert(arguments.begin(), sums_context(c, false, 2));
  c.finish(arguments);
}

void append_values(const CallWriter& c, std::initializer_list<const char*> names,
                   Terms& arguments) {
  for (const char* name : names) {
    arguments.emplace_back(std::to_string(c.values.integer(name)) + " /* " + name + " */");
  }
}

void write_arithmetic(const CallWriter& c) {
  Terms arguments{c.elementwise_input(0), c.elementwise_input(1)};
  if (c.op.name() == "ADD") {
    append_values(c,
                  {"input1_offset", "input1_multiplier", "input1_shift", "input2_offset",
                   "input2_multiplier", "input2_shift", "left_shift"},
                  arguments);
  } else {
    append_values(c, {"input1_offset", "input2_offset"}, arguments);
  }
  arguments.emplace_back(c.output());
  append_values(
      c, {"output_offset", "output_multiplier", "output_shift", "activation_min", "activation_max"},
      arguments);
  arguments.emplace_back(c.output_elements());
  c.finish(arguments);
}

void write_extremum(const CallWriter& c) {
  const std::string run = c.banded("dims", "run", {1, 1, 1, c.output_elements()});
  Terms arguments{c.context()};
  for (const std::size_t index : {0, 1}) {
    const bool broadcast = c.op.input(index).elements() != c.op.output().elements();
    arguments.emplace_back(c.elementwise_input(index));
    arguments.emplace_back(broadcast ? c.fixed("dims", "single", {1, 1, 1, 1}) : run);
  }
  arguments.emplace_back(c.output());
  arguments.emplace_back(run);
  c.finish(arguments);
}

void write_softmax(const CallWriter& c) {
  Terms arguments{c.input(0), c.op.input(0).elements() / c.op.input(0).dim(-1)};
  append_values(c, {"row_size", "input_multiplier", "input_shift", "diff_min"}, arguments);
  arguments.emplace_back(c.output());
  c.invoke("", c.call.function, arguments);
}

}  // namespace

void emit_library_call(const sdk::Operator& op, const sdk::Values& values, const tk_emit_call& call,
                       const Build& build, const sdk::Emitter& out) {
  static const std::map<std::string_view, void (*)(const CallWriter&)> writers{
      {"ADD", write_arithmetic},
      {"AVERAGE_POOL_2D", write_pool},
      {"BATCH_MATMUL", write_batch_matmul},
      {"CONV_2D", write_convolution},
      {"DEPTHWISE_CONV_2D", write_convolution},
      {"FULLY_CONNECTED", write_fully_connected},
      {"MAXIMUM", write_extremum},
      {"MAX_POOL_2D", write_pool},
      {"MINIMUM", write_extremum},
      {"MUL", write_arithmetic},
      {"SOFTMAX", write_softmax},
      {"SVDF", write_svdf},
      {"TRANSPOSE_CONV", write_transposed_convolution},
  };
  const Call planned = std::get<Call>(native_call(op, build));
  out.library("cmsis-nn");
  plugins::ship_ring(out);
  out.support("cmsis-nn", library_preamble(build).c_str());
  writers.at(op.name())(CallWriter(op, values, call, planned, out));
}

}  // namespace toolkit::cmsisnn
