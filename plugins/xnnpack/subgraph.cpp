#include "plugins/xnnpack/subgraph.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "toolkit/groups.hpp"

namespace toolkit::xnnpack {
namespace {

/// Two inputs and an output.
constexpr std::size_t kMostExternalsOfMember = 3;

xnn_subgraph_t new_subgraph(std::size_t members) {
  if (xnn_initialize(nullptr) != xnn_status_success) {
    throw Unsupported("XNNPACK does not run on this processor");
  }
  xnn_subgraph_t subgraph = nullptr;
  const auto externals = static_cast<std::uint32_t>(kMostExternalsOfMember * members);
  if (xnn_create_subgraph(externals, 0, &subgraph) != xnn_status_success) {
    throw std::bad_alloc();
  }
  return subgraph;
}

xnn_status define_tensor(xnn_subgraph_t subgraph, const sdk::Tensor& tensor, const Dims& dims,
                         const void* data, std::uint32_t value, std::uint32_t flags,
                         std::uint32_t* id) {
  if (tensor.elements() == 0) throw Unsupported("a tensor is empty");
  if (tensor.type() == TK_FLOAT32) {
    return xnn_define_tensor_value(subgraph, xnn_datatype_fp32, dims.size(), dims.data(), data,
                                   value, flags, id);
  }
  if (tensor.type() != TK_INT8 && tensor.type() != TK_UINT8) {
    throw Unsupported("XNNPACK has no " + tensor.type_name() + " kernels");
  }
  if (tensor.scales().size() != 1) throw Unsupported("an 8-bit tensor does not have one scale");
  return xnn_define_quantized_tensor_value(
      subgraph, tensor.type() == TK_INT8 ? xnn_datatype_qint8 : xnn_datatype_quint8,
      static_cast<std::int32_t>(tensor.zero_point()), tensor.scale(), dims.size(), dims.data(),
      data, value, flags, id);
}

}  // namespace

Dims dims_of(const sdk::Tensor& tensor) { return {tensor.shape().begin(), tensor.shape().end()}; }

std::vector<sdk::Operator> members_of(const sdk::Operator& op) {
  return op.name() == "GROUP" ? op.members() : std::vector{op};
}

Subgraph::Subgraph(const sdk::Operator& whole)
    : whole_(whole),
      members_(members_of(whole)),
      op_(members_.at(0)),
      subgraph_(new_subgraph(members_.size()), xnn_delete_subgraph) {}

void Subgraph::begin_member(std::size_t position) {
  position_ = position;
  op_ = members_.at(position);
}

std::uint32_t Subgraph::input(std::size_t operand) {
  return input(operand, dims_of(op_.input(operand)));
}

std::uint32_t Subgraph::input(std::size_t operand, const Dims& dims) {
  const sdk::Tensor tensor = op_.input(operand);
  if (&op_.raw() == &whole_.raw()) return external(tensor, dims, External::Place::input, operand);
  if (const auto slot = sdk::input_slot(whole_, tensor)) {
    return external(tensor, dims, External::Place::input, *slot);
  }
  const Written& source = written_.at(&tensor.raw());
  externals_[source.id].last_member = position_;
  if (source.dims == dims) return source.id;
  // A dense layer and a mean are defined on images, whatever shape their tensors have.
  const std::uint32_t reshaped = external(tensor, dims, External::Place::workspace);
  check(xnn_define_static_reshape(get(), dims.size(), dims.data(), source.id, reshaped, 0));
  return reshaped;
}

std::uint32_t Subgraph::output() { return output(dims_of(op_.output())); }

std::uint32_t Subgraph::output(const Dims& dims) {
  const sdk::Tensor tensor = op_.output();
  const auto slot = sdk::output_slot(whole_, tensor);
  const std::uint32_t id = external(
      tensor, dims, slot ? External::Place::output : External::Place::workspace, slot.value_or(0));
  written_[&tensor.raw()] = {id, dims};
  return id;
}

/// To the library, an inner tensor is one more output. So it allocates none, and fuses no nodes.
std::uint32_t Subgraph::external(const sdk::Tensor& tensor, const Dims& dims, External::Place place,
                                 std::size_t slot) {
  if (tensor.is_sparse()) throw Unsupported("an input is sparse");
  const std::uint32_t flags = place == External::Place::input ? XNN_VALUE_FLAG_EXTERNAL_INPUT
                                                              : XNN_VALUE_FLAG_EXTERNAL_OUTPUT;
  auto id = static_cast<std::uint32_t>(externals_.size());
  check(define_tensor(get(), tensor, dims, nullptr, id, flags, &id));
  externals_.push_back({place, slot, tensor.size(), position_, position_});
  return id;
}

std::uint32_t Subgraph::weights(std::size_t operand, const Dims& dims, std::size_t channel_axis) {
  const sdk::Tensor tensor = op_.input(operand);
  const void* data = constant_data(tensor, "weights");
  // The library would accept a zero point here, and ignore it.
  if (tensor.type() == TK_INT8 &&
      std::ranges::any_of(tensor.zero_points(), [](std::int64_t zero) { return zero != 0; })) {
    throw Unsupported("its int8 weights have a zero point");
  }
  std::uint32_t id = 0;
  if (tensor.type() != TK_INT8 || tensor.scales().size() <= 1) {
    check(define_tensor(get(), tensor, dims, data, XNN_INVALID_VALUE_ID, 0, &id));
    return id;
  }
  if (tensor.scales().size() != dims[channel_axis]) {
    throw Unsupported("its weights are not quantised by output channel");
  }
  check(xnn_define_channelwise_quantized_tensor_value(
      get(), xnn_datatype_qcint8, tensor.scales().data(), dims.size(), channel_axis, dims.data(),
      data, XNN_INVALID_VALUE_ID, 0, &id));
  return id;
}

std::uint32_t Subgraph::bias(std::size_t operand, std::size_t channels, const sdk::Tensor& input) {
  const bool is_float = input.type() == TK_FLOAT32;
  const void* data = nullptr;
  if (op_.has_input(operand)) {
    const sdk::Tensor tensor = op_.input(operand);
    if (tensor.type() != (is_float ? TK_FLOAT32 : TK_INT32) || tensor.size() != 4 * channels) {
      throw Unsupported("its bias is not one 32-bit value for each output channel");
    }
    data = constant_data(tensor, "biases");
  } else {
    data = keep(std::vector<float>(channels));
  }

  std::vector<float> scales;
  for (const float scale : op_.input(1).scales()) scales.push_back(scale * input.scale());
  std::uint32_t id = 0;
  if (is_float) {
    check(xnn_define_tensor_value(get(), xnn_datatype_fp32, 1, &channels, data,
                                  XNN_INVALID_VALUE_ID, 0, &id));
  } else if (scales.size() == channels && channels > 1) {
    check(xnn_define_channelwise_quantized_tensor_value(get(), xnn_datatype_qcint32,
                                                        keep(std::move(scales)), 1, 0, &channels,
                                                        data, XNN_INVALID_VALUE_ID, 0, &id));
  } else {
    check(xnn_define_quantized_tensor_value(get(), xnn_datatype_qint32, 0,
                                            op_.input(1).scale() * input.scale(), 1, &channels,
                                            data, XNN_INVALID_VALUE_ID, 0, &id));
  }
  return id;
}

const void* Subgraph::constant_data(const sdk::Tensor& tensor, const char* role) {
  if (tensor.is_sparse()) throw Unsupported(std::string("its ") + role + " are sparse");
  const void* data = tensor.raw().data;
  if (!tensor.is_constant() || data == nullptr) {
    throw Unsupported(std::string("its ") + role + " are not constant");
  }
  if (reinterpret_cast<std::uintptr_t>(data) % alignof(float) == 0) return data;
  std::vector<float> aligned(tensor.size() / sizeof(float) + 1);
  std::memcpy(aligned.data(), data, tensor.size());
  return keep(std::move(aligned));
}

const float* Subgraph::keep(std::vector<float> words) {
  return kept_.emplace_back(std::move(words)).data();
}

void Subgraph::check(xnn_status status) const {
  if (status == xnn_status_success) return;
  if (status == xnn_status_out_of_memory) throw std::bad_alloc();
  const std::string type = op_.output().type_name();
  throw Unsupported(status == xnn_status_unsupported_parameter
                        ? "its scales or rank are outside XNNPACK's range for " + type
                        : "the installed XNNPACK has no " + type + " kernel for these operands");
}

Runtime Subgraph::create_runtime(pthreadpool_t pool) const {
  xnn_runtime_t runtime = nullptr;
  check(xnn_create_runtime_v2(get(), pool, 0, &runtime));
  return {runtime, xnn_delete_runtime};
}

}  // namespace toolkit::xnnpack
