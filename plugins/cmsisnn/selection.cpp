#include "plugins/cmsisnn/selection.hpp"

#include <algorithm>
#include <stdexcept>

#include "plugins/cmsisnn/wide_sums.hpp"
#include "plugins/reference/svdf.hpp"
#include "toolkit/support/types.hpp"

namespace toolkit::cmsisnn {
namespace {

using plugins::product;

struct Request {
  const sdk::Operator& op;
  const Build& build;
  Dispatch dispatch;
  Precision precision;

  bool mve_s8() const { return build.core == Core::mve && precision == Precision::s8; }
  std::string named(const char* stem) const { return std::string(stem) + suffix_of(precision); }
};

bool same_shape(const sdk::Tensor& a, const sdk::Tensor& b) {
  return std::ranges::equal(a.shape(), b.shape());
}

bool broadcasts(const sdk::Operator& op) {
  return op.input(0).elements() != op.output().elements() ||
         op.input(1).elements() != op.output().elements();
}

/// Apart from convolution, the int16 kernels read any bias as int64.
Call with_int64_bias(const Request& request, Call call) {
  if (request.precision == Precision::s16 && request.op.has_input(2) &&
      request.op.input(2).type() != TK_INT64) {
    call.fault = "its int16 kernel takes only an int64 bias";
  }
  return call;
}

Call with_checked_sums(const Request& request, Call call) {
  if (request.precision == Precision::s16 && call.fault.empty())
    call.fault = int16_sum_fault(request.op);
  return call;
}

Selection convolution(const Request& request) {
  Convolution layer = convolution_of(request.op, request.precision);
  const std::int64_t depth = request.op.input(1).dim(3);
  if (depth < 1 || layer.input_channels < depth || layer.input_channels % depth != 0) {
    throw std::invalid_argument("the filter's depth must divide the input's");
  }
  layer.groups = layer.input_channels / depth;
  return with_checked_sums(request, convolve(layer, request.build, request.dispatch));
}

Selection depthwise(const Request& request) {
  const Convolution layer = convolution_of(request.op, request.precision);
  Call call = convolve_depthwise(layer, request.build, request.dispatch);
  if (request.dispatch == Dispatch::direct && call.rearranges_filter &&
      !request.op.input(1).is_constant()) {
    return convolve_depthwise_scalar(layer);
  }
  // It adds each block's offset to the null pointer. Toolkit's own calls pass a bias of zeros.
  if (request.dispatch == Dispatch::wrapper && request.mve_s8() && !request.op.has_input(2) &&
      call.function.ends_with("_opt") && layer.input_channels > kMveChannelBlock) {
    call.fault = "its MVE depthwise kernel needs a bias for more than 124 channels";
  }
  return with_checked_sums(request, with_int64_bias(request, call));
}

Selection transposed_convolution(const Request& request) {
  return convolve_transposed({plugins::transposed_window_of(request.op)}, request.build,
                             request.dispatch);
}

Selection fully_connected(const Request& request) {
  const sdk::Tensor weights = request.op.input(1);
  Call call{.function = request.named("arm_fully_connected_")};
  if (request.mve_s8()) call.kernel_sums = product({4, weights.dim(0)});
  if (weights.scales().size() > 1) {
    call.function = "arm_fully_connected_per_channel_s8";
    if (request.precision != Precision::s8) call.fault = "only its int8 kernel is per-channel";
  }
  if (request.precision != Precision::s8 && weights.zero_point() != 0) {
    call.fault = "only its int8 kernel takes weights with a zero point";
  }
  return with_checked_sums(request, with_int64_bias(request, call));
}

Selection batch_matmul(const Request& request) {
  const sdk::Operator& op = request.op;
  if (op.input(1).type() != op.input(0).type())
    return sdk::unsupported("its operands' types differ");
  if (op.output().rank() > 4) return sdk::unsupported("its kernel takes at most 4 dimensions");
  return with_checked_sums(
      request, {.function = request.named("arm_batch_matmul_"),
                .scratch_role = "column_sums",
                .reported_scratch = request.mve_s8() ? product({4, op.output().dim(-1)}) : 0});
}

Selection svdf(const Request& request) {
  const bool wide_state = request.op.input(2).type() == TK_INT16;
  Call call{.function = wide_state ? "arm_svdf_state_s16_s8" : "arm_svdf_s8",
            .kernel_sums = request.mve_s8() ? product({4, request.op.input(1).dim(0)}) : 0};
  if (request.op.input(4).zero_point() != 0) call.fault = "it ignores the zero point of the state";
  return call;
}

Selection lstm(const Request& request) {
  // Later versions can carry the state, but TFLM does not ask them to.
  return Call{.function = request.named("arm_lstm_unidirectional_"),
              .fault = "its integer LSTM starts each run from zero state"};
}

Selection average_pool(const Request& request) {
  const plugins::Window window = plugins::window_of(request.op);
  const auto halves = [](const plugins::WindowAxis& axis) {
    return axis.taps == 2 && axis.stride == 2 && 2 * axis.output <= axis.input;
  };
  return Call{
      .function = request.named("arm_avgpool_"),
      .scratch_role = "sums",
      .reported_scratch = request.build.core == Core::dsp ? product({4, window.input_channels}) : 0,
      .bands = true,
      .in_place =
          request.precision == Precision::s8 && halves(window.rows) && halves(window.columns)};
}

/// Never in place: the library's header forbids it.
Selection max_pool(const Request& request) {
  return Call{.function = request.named("arm_max_pool_"), .bands = true};
}

Selection arithmetic(const Request& request) {
  if (broadcasts(request.op)) return sdk::unsupported("its kernel does not broadcast");
  const bool add = request.op.name() == "ADD";
  return Call{.function = request.named(add ? "arm_elementwise_add_" : "arm_elementwise_mul_"),
              // The host passes an operand of lower rank whole, even if it has the output's rows.
              .bands = request.op.input(0).rank() == request.op.input(1).rank(),
              .in_place = request.precision == Precision::s8};
}

Selection softmax(const Request& request) {
  const bool widens = request.op.output().type() != request.op.input(0).type();
  return Call{.function = widens ? "arm_softmax_s8_s16" : request.named("arm_softmax_"),
              .in_place = request.precision == Precision::s8 && !widens};
}

Call at_most_rank_4(const sdk::Operator& op, Call call) {
  if (op.output().rank() > 4) call.fault = "its kernel takes at most 4 dimensions";
  return call;
}

Selection extremum(const Request& request) {
  const sdk::Operator& op = request.op;
  const bool elementwise = same_shape(op.input(0), op.input(1));
  return at_most_rank_4(op,
                        {.function = op.name() == "MAXIMUM" ? "arm_maximum_s8" : "arm_minimum_s8",
                         .bands = elementwise,
                         .in_place = elementwise});
}

Selection pad(const Request& request) { return at_most_rank_4(request.op, {"arm_pad_s8"}); }

Selection transpose(const Request& request) {
  return at_most_rank_4(request.op, {"arm_transpose_s8"});
}

struct Family {
  std::string_view name;
  Selection (*select)(const Request&);
  plugins::Types features;
  plugins::Types weights = {};  // those of input 1 that it takes with int8; none: not weights
  std::size_t features_at = 0;
};

constexpr plugins::Types kInt8{TK_INT8};
constexpr plugins::Types kInt8Or16{TK_INT8, TK_INT16};
constexpr plugins::Types kInt8Or4{TK_INT8, TK_INT4};

constexpr Family kFamilies[] = {
    {"ADD", arithmetic, kInt8Or16},
    {"AVERAGE_POOL_2D", average_pool, kInt8Or16},
    {"BATCH_MATMUL", batch_matmul, kInt8Or16},
    {"CONV_2D", convolution, kInt8Or16, kInt8Or4},
    {"DEPTHWISE_CONV_2D", depthwise, kInt8Or16, kInt8Or4},
    {"FULLY_CONNECTED", fully_connected, kInt8Or16, kInt8Or4},
    {"MAXIMUM", extremum, kInt8},
    {"MAX_POOL_2D", max_pool, kInt8Or16},
    {"MINIMUM", extremum, kInt8},
    {"MUL", arithmetic, kInt8Or16},
    {"PAD", pad, kInt8},
    {"PADV2", pad, kInt8},
    {"SOFTMAX", softmax, kInt8Or16},
    {"SVDF", svdf, kInt8, kInt8},
    {"TRANSPOSE", transpose, kInt8},
    {"TRANSPOSE_CONV", transposed_convolution, kInt8, kInt8, 2},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", lstm, kInt8Or16},
};

}  // namespace

Selection select(const sdk::Operator& op, const Build& build, Dispatch dispatch) {
  const auto* family = std::ranges::find(kFamilies, op.name(), &Family::name);
  if (family == std::end(kFamilies)) return sdk::unsupported("no kernel for this operator");

  const sdk::Tensor features = op.input(family->features_at);
  if (!family->features.has(features.type())) {
    return sdk::unsupported("its kernel takes " + family->features.names() + ", not " +
                            features.type_name());
  }
  const tk_type result = op.output().type();
  if (result != features.type() && (op.name() != "SOFTMAX" || result != TK_INT16)) {
    return sdk::unsupported("the input's and output's types differ");
  }
  Precision precision = features.type() == TK_INT16 ? Precision::s16 : Precision::s8;
  if (family->weights.has(TK_INT8)) {
    const sdk::Tensor weights = op.input(1);
    if (weights.is_sparse()) return sdk::unsupported("its kernel takes no sparse weights");
    if (!(precision == Precision::s16 ? kInt8 : family->weights).has(weights.type())) {
      return sdk::unsupported("its " + features.type_name() + " kernel takes no " +
                              weights.type_name() + " weights");
    }
    if (weights.type() == TK_INT4) precision = Precision::s4;
  }
  return family->select({op, build, dispatch, precision});
}

Convolution convolution_of(const sdk::Operator& op, Precision precision) {
  return {plugins::window_of(op), precision};
}

Convolution pointwise_convolution_of(const sdk::Operator& op) {
  const sdk::Tensor weights = op.input(1);
  const std::int64_t pixels = op.input(0).elements() / weights.dim(1);
  return {{1, {1, 1, 1, 1, 1, 0}, {pixels, pixels, 1, 1, 1, 0}, weights.dim(1), weights.dim(0)}};
}

void add_needs(const sdk::Operator& op, const Call& call, sdk::Kernel& kernel) {
  constexpr std::uint32_t kWord = 4;
  if (op.name() == "SVDF") kernel.buffers = plugins::svdf_scratch(op);
  const auto add = [&](const char* role, std::uint64_t size, std::uint32_t over_read) {
    if (size > 0) kernel.buffers.push_back({role, size, TK_SCRATCH, kWord, over_read});
  };
  add(call.scratch_role, std::max(call.reported_scratch, call.written_scratch),
      call.scratch_over_read);
  add("flipped_filter", call.flipped_filter, call.scratch_over_read);
  add("kernel_sums", call.kernel_sums, 0);

  const std::uint32_t over_reads[] = {call.input_over_read, call.weights_over_read,
                                      call.bias_over_read};
  for (std::size_t i = 0; i < std::size(over_reads); ++i) {
    if (op.has_input(i)) kernel.inputs[i].over_read = over_reads[i];
  }
}

sdk::Kernel kernel_sharing(const sdk::Operator& op, const Call& call) {
  sdk::Kernel kernel{.name = call.function};
  for (std::size_t i = 0; call.in_place && i < op.input_count(); ++i) {
    kernel.inputs[i].sharing = TK_SHARE_IN_PLACE;
  }
  return kernel;
}

}  // namespace toolkit::cmsisnn
