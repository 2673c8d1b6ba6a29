#include "core/target/kernel_query.hpp"

#include <algorithm>
#include <bit>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/target/abi_operator.hpp"
#include "core/target/device.hpp"
#include "toolkit/operator.hpp"

namespace toolkit {
namespace {

void check_alignment_and_over_read(std::uint32_t alignment, std::uint32_t over_read) {
  if (alignment > limits::kAlignment || std::popcount(alignment) > 1 || over_read > 1U << 20) {
    throw InputError("it asks for alignment ", alignment, " and over-read ", over_read);
  }
}

}  // namespace

tk_status ask_kernel(const tk_plugin& plugin, tk_instance* instance, const tk_operator& op,
                     bool aligned_only, KernelChoice& choice, tk_message& why) {
  std::vector<tk_operand_needs> needs(op.input_count + op.output_count, {sizeof(tk_operand_needs)});
  const auto pointers = pointers_to(needs);
  tk_kernel kernel{.struct_size = sizeof(tk_kernel),
                   .inputs = pointers.data(),
                   .outputs = pointers.data() + op.input_count};
  const tk_status status = plugin.query_kernel(instance, &op, &kernel, &why);
  if (status != TK_OK) return status;
  choice.has_next = (kernel.flags & TK_KERNEL_HAS_NEXT) != 0 && op.variant + 1 < limits::kVariants;
  if ((kernel.flags & TK_KERNEL_EXPLICIT_PADDING) == 0 &&
      sdk::Operator(op).options().integer("padding") == TK_PADDING_EXPLICIT) {
    why = {"its kernel takes no explicit padding"};
    return TK_UNSUPPORTED;
  }
  if ((kernel.flags & TK_KERNEL_ALIGNED_ACCESS) == 0 && aligned_only) {
    why = {"its kernel may make unaligned accesses, on which one of the memories faults"};
    return TK_UNSUPPORTED;
  }

  choice.plugin = plugin.name;
  choice.kernel = text_of(kernel.name);
  choice.rows = kernel.rows;
  choice.takes_general_rows = (kernel.flags & TK_KERNEL_GENERAL_ROWS) != 0;
  choice.is_dispensable = (kernel.flags & TK_KERNEL_DISPENSABLE) != 0;
  choice.is_asynchronous = (kernel.flags & TK_KERNEL_ASYNCHRONOUS) != 0;
  choice.variant = op.variant;
  choice.accumulator_size = std::min(kernel.accumulator_size, limits::kBufferBytes);
  for (std::size_t i = 0; i < needs.size(); ++i) {
    const tk_operand_needs& need = needs[i];
    check_alignment_and_over_read(need.alignment, need.over_read);
    if (need.channel_multiple > limits::kChannelMultiple) {
      throw InputError("it asks for channels in multiples of ", need.channel_multiple,
                       "; the limit is ", limits::kChannelMultiple);
    }
    (i < op.input_count ? choice.inputs[i] : choice.outputs[i - op.input_count]) = {
        need.alignment,
        need.over_read,
        need.layout,
        need.sharing,
        std::min(need.trail_distance, limits::kBufferBytes),
        need.flags,
        need.memories,
        need.channel_multiple};
  }
  settle_device_claims(plugin, choice);
  return TK_OK;
}

void ask_buffers(const tk_plugin& plugin, tk_instance* instance, const tk_operator& op,
                 KernelChoice& choice) {
  const auto add = [](void* context, const tk_buffer_request* request) noexcept {
    auto& into = *static_cast<KernelChoice*>(context);
    BufferRequest copy{request->role != nullptr ? printable(request->role) : "", request->size,
                       request->alignment, request->over_read};
    if (TK_HAS_FIELD(tk_buffer_request, request, memories)) {
      copy.band_size = std::min(request->band_size, limits::kBufferBytes);
      copy.band_row_size = std::min(request->band_row_size, limits::kBufferBytes);
      copy.memories = request->memories;
    }
    (request->lifetime == TK_SCRATCH ? into.scratch : into.persistent).push_back(std::move(copy));
  };
  const tk_buffer_sink sink{sizeof(tk_buffer_sink), &choice, add};
  tk_message why{};
  if (plugin.query_buffers(instance, &op, &sink, &why) != TK_OK)
    throw InputError(text_of(why.text));
  for (const auto* requests : {&choice.scratch, &choice.persistent}) {
    for (const BufferRequest& request : *requests) {
      check_alignment_and_over_read(request.alignment, request.over_read);
      if (request.size > limits::kBufferBytes) {
        throw InputError("its buffer ", in_quotes(request.role), " is larger than the limit of ",
                         grouped(limits::kBufferBytes), " bytes");
      }
    }
  }
}

KernelChoice no_kernel(const Operator& op, Goal goal, std::vector<Rejection> rejections) {
  return {.inputs = std::vector<OperandNeeds>(op.inputs.size()),
          .outputs = std::vector<OperandNeeds>(op.outputs.size()),
          .rejections = std::move(rejections),
          .goal = goal};
}

bool is_failure(tk_status status) {
  return status != TK_OK && status != TK_UNSUPPORTED && status != TK_REFUSED;
}

void check_group_needs(const KernelChoice& choice) {
  if (choice.rows != TK_ROWS_WHOLE && choice.rows != TK_ROWS_ACCUMULATE)
    throw InputError("a group cannot compute a range of rows");
  for (const auto* side : {&choice.inputs, &choice.outputs}) {
    for (const OperandNeeds& needs : *side) {
      if ((needs.sharing & ~TK_SHARE_IN_PLACE) != 0)
        throw InputError("a group may claim no sharing but TK_SHARE_IN_PLACE");
      if (needs.layout == TK_LAYOUT_CHANNELS_FIRST || needs.channel_multiple > 1)
        throw InputError("a group gets its operands as the model has them");
    }
  }
}

}  // namespace toolkit
