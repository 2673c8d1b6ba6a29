// MobileNetV4's universal inverted bottleneck: an optional depthwise, a 1x1 that expands, an
// optional depthwise, a 1x1 that projects, and an optional addition of the block's input.
#include <set>

#include "plugins/portable/fused/block.hpp"
#include "plugins/portable/kernels/layers/tkp_fused.h"
#include "plugins/portable/operators/builder.hpp"
#include "toolkit/support/window.hpp"

namespace toolkit::plugins::portable {
namespace {

constexpr std::string_view kDepthwise = "DEPTHWISE_CONV_2D";

bool is_plain_pointwise(const sdk::Operator& op) {
  if (op.name() != "CONV_2D") return false;
  const Window window = window_of(op);
  return window.pointwise() && !window.strided() && !window.reads_padding() &&
         op.input(1).dim(3) == window.input_channels;
}

std::vector<std::uint32_t> find_bottleneck(const sdk::Graph& graph, std::uint32_t first) {
  std::vector<std::uint32_t> chain{first};
  const auto take = [&](std::string_view name) {
    const std::optional<std::uint32_t> next = next_in_chain(graph, chain.back(), name);
    if (next) chain.push_back(*next);
    return next.has_value();
  };
  const auto growth = [&] {
    const sdk::Operator op = graph[chain.back()];
    return is_plain_pointwise(op) ? op.output().dim(3) - op.input(0).dim(3) : 0;
  };
  if ((graph[first].name() == kDepthwise && !take("CONV_2D")) || growth() <= 0) return {};
  take(kDepthwise);
  if (!take("CONV_2D") || growth() >= 0) return {};
  const sdk::Tensor input = graph[first].input(0);
  const bool keeps_shape = std::ranges::equal(input.shape(), graph[chain.back()].output().shape());
  if (keeps_shape && take("ADD") && std::ranges::count(graph.readers(input), chain.back()) == 0)
    chain.pop_back();
  return chain;
}

/// It has the members' places, and the layout of the scratch for the group's variant.
struct Bottleneck {
  explicit Bottleneck(const sdk::Operator& group)
      : members(group.members()),
        expand(members[0].name() == kDepthwise ? 1 : 0),
        project(expand + (members[expand + 1].name() == kDepthwise ? 2 : 1)),
        window(window_of(members[expand + 1])),
        band(has_middle() ? window.rows.output : 1) {
    // Each variant halves the band, and so expands the rows between bands more often.
    for (std::uint32_t i = 0; i < group.variant(); ++i) band = (band + 1) / 2;
    const std::int64_t slice = std::min<std::int64_t>(TKP_UIB_SLICE, window.input_channels);
    const std::int64_t pixels = band * window.columns.output;
    expanded_at = 4 * pixels * group.output().dim(3);
    filtered_at = expanded_at +
                  std::min(rows_spanned(band), window.rows.input) * window.columns.input * slice;
    taps_at = filtered_at + (has_middle() ? pixels * slice : 0);
    started_at = taps_at + (has_middle() ? window.rows.taps * window.columns.taps * slice : 0);
    scratch_bytes = started_at + (has_start() ? members[0].output().elements() : 0);
  }

  bool has_start() const { return expand != 0; }
  bool has_middle() const { return project != expand + 1; }
  bool has_add() const { return project + 1 != members.size(); }
  std::int64_t bands() const { return (window.rows.output + band - 1) / band; }
  std::int64_t slices() const { return (window.input_channels - 1) / TKP_UIB_SLICE + 1; }
  std::int64_t rows_spanned(std::int64_t rows) const {
    return (rows - 1) * window.rows.stride + (window.rows.taps - 1) * window.rows.dilation + 1;
  }

  /// It counts the rows that all bands expand together.
  std::int64_t expanded_rows() const {
    const WindowAxis& rows = window.rows;
    std::int64_t count = 0;
    for (std::int64_t row = 0; row < rows.output; row += band) {
      const std::int64_t first = row * rows.stride - rows.padding;
      count += std::min(first + rows_spanned(std::min(band, rows.output - row)), rows.input) -
               std::max<std::int64_t>(first, 0);
    }
    return count;
  }

  std::vector<sdk::Operator> members;
  std::size_t expand;
  std::size_t project;
  Window window;  // It is that of whatever reads the expanded tensor.
  std::int64_t band;
  std::int64_t expanded_at = 0;
  std::int64_t filtered_at = 0;
  std::int64_t taps_at = 0;
  std::int64_t started_at = 0;
  std::int64_t scratch_bytes = 0;
};

sdk::Kernel choose_bottleneck(const sdk::Operator& group) {
  for (const sdk::Operator& member : group.members()) {
    member_kernel(member);
    require(member.output().type() == TK_INT8 && has_rows(member.output()),
            "it must be int8, with a batch of 1");
  }
  for (std::size_t slot = 1; slot < group.input_count(); ++slot)
    require(group.input(slot).is_constant(), "its weights must be constants");
  require(!group.input(0).is_constant(), "its input is a constant");
  const Bottleneck block(group);
  require(!block.has_middle() || block.window.input_channels == block.window.output_channels,
          "its middle depthwise multiplies the channels");
  require(block.scratch_bytes <= INT32_MAX, "it is too large for the kernel");

  sdk::Kernel kernel{.name = "tkp_uib_s8"};
  if (block.band > 1) kernel.flags = TK_KERNEL_HAS_NEXT;
  kernel.buffers.push_back(
      {"tiles", static_cast<std::uint64_t>(block.scratch_bytes), TK_SCRATCH, 4});
  // Otherwise a later band would expand rows of the input that an earlier one has replaced.
  const bool reads_input_first = block.has_start() || block.bands() == 1;
  if (reads_input_first && group.output().size() <= group.input(0).size())
    kernel.inputs[0].sharing = TK_SHARE_IN_PLACE;
  return kernel;
}

LayerPointer prepare_bottleneck(const sdk::Operator& group, const sdk::Values& values) {
  const Bottleneck block(group);
  auto layer = TKP_LAYER_OF(group, "tkp_uib.c", tkp_uib_params, tkp_uib_s8);
  std::set<std::size_t> read{0};
  const auto set_stage = [&](tkp_uib_stage& stage, const std::string& name, std::size_t index,
                             std::int64_t result) {
    const sdk::Operator& member = block.members[index];
    const Layer& part = layer->adopt(stage.run, name + ".run", stage.conv, name + ".conv",
                                     member_layer(group, values, index));
    const auto set_slot = [&](std::int32_t& field, const char* role, std::size_t input) {
      const std::size_t slot = sdk::input_slot(group, member.input(input)).value_or(0);
      read.insert(slot);
      layer->set(field, (name + role).c_str(), static_cast<std::int64_t>(slot));
    };
    set_slot(stage.filter, ".filter", 1);
    if (member.has_input(2) && part.unread_inputs.empty()) set_slot(stage.bias, ".bias", 2);
    layer->set(stage.result, (name + ".result").c_str(), result);
  };
  tkp_uib_params& params = layer->params;
  if (block.has_start()) set_stage(params.start, "start", 0, block.started_at);
  set_stage(params.expand, "expand", block.expand, block.expanded_at);
  if (block.has_middle()) set_stage(params.middle, "middle", block.expand + 1, block.filtered_at);
  set_stage(params.project, "project", block.project, 0);
  if (block.has_add()) {
    TKP_ADOPT(layer, add, residual, member_layer(group, values, block.project + 1));
    const bool input_is_first = &block.members.back().input(0).raw() == &group.input(0).raw();
    TKP_SET(layer, projected_input, input_is_first ? 1 : 0);
  }
  TKP_SET(layer, band, block.band);
  TKP_SET(layer, taps, block.taps_at);
  for (std::size_t slot = 0; slot < group.input_count(); ++slot) {
    if (!read.contains(slot)) layer->unread_inputs.push_back(slot);
  }
  return layer;
}

/// Each slice of each band is a call of its own, which walks over its pixels again.
void add_bottleneck_work(const sdk::Operator& group, std::size_t member, costs::Work& work) {
  const Bottleneck block(group);
  if (member < block.expand || member > block.project) return;
  const auto slices = static_cast<double>(block.slices());
  const double repeats = member != block.expand ? 1
                                                : static_cast<double>(block.expanded_rows()) /
                                                      static_cast<double>(block.window.rows.input);
  const std::map<std::string, costs::Work::Count> alone = work.terms();
  for (const auto& [term, count] : alone) {
    const bool is_walk = member != block.project && (term == "pixels" || term == "rows");
    work.count(term, count.once * (repeats * (is_walk ? slices : 1) - 1));
  }
  work.count("calls", slices * static_cast<double>(block.bands()));
  if (member == block.project) work.count("quad_runs", alone.at("quads").once * slices);
}

std::uint64_t count_repeated_macs(const sdk::Operator& group) {
  const Bottleneck block(group);
  const std::int64_t rows = block.expanded_rows() - block.window.rows.input;
  return std::max<std::int64_t>(rows, 0) * block.window.columns.input *
         block.members[block.expand].input(1).elements();
}

}  // namespace

const Block kInvertedBottleneck{.name = "uib",
                                .claim_flags = TK_CLAIM_TO_SAVE_RAM,
                                .find = find_bottleneck,
                                .choose = choose_bottleneck,
                                .prepare = prepare_bottleneck,
                                .add_work = add_bottleneck_work,
                                .repeated_macs = count_repeated_macs,
                                .code_bytes = 1920,
                                .stack_bytes = 400,
                                .least_members = 4};

}  // namespace toolkit::plugins::portable
