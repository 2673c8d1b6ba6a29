#include "plugins/tuned/tuned.hpp"

#include "plugins/costs/estimate.hpp"
#include "plugins/portable/portable.hpp"
#include "plugins/tuned/elementwise/elementwise.hpp"
#include "plugins/tuned/helium/helium.hpp"
#include "plugins/tuned/layers/layers.hpp"
#include "plugins/tuned/moves/moves.hpp"
#include "plugins/tuned/recurrent/recurrent.hpp"
#include "plugins/tuned/reductions/reductions.hpp"
#include "plugins/tuned/thumb/thumb.hpp"
#include "plugins/tuned/wide/wide.hpp"

namespace toolkit::plugins::tuned {
namespace {

/// The first that accepts an operator gets it.
constexpr const Family* kFamilies[] = {
    &kHelium, &kLayers, &kElementwise, &kPools, &kAverages,    &kSoftmax,      &kJoins,
    &kResize, &kLstm,   &kSvdf,        &kThumb, &kFloatLayers, &kFloatMapping, &kInt16Layers,
};

struct Choice {
  const Family* family;
  sdk::Kernel kernel;
};

std::optional<Choice> find_family(const sdk::Operator& op, const Setting& setting) {
  const sdk::Answer answer = portable::choose(op);
  const auto* portable = std::get_if<sdk::Kernel>(&answer);
  if (portable == nullptr || op.output_count() == 0 || op.output().elements() == 0) return {};
  if (portable::has_unusual_weights(op)) return {};
  for (const Family* family : kFamilies) {
    if (auto kernel = family->choose(op, setting, *portable)) return {{family, *std::move(kernel)}};
  }
  return {};
}

costs::Writer writer_of(const sdk::Operator& op, const Setting& setting, const sdk::Values& values,
                        const Choice& choice) {
  return {choice.family->name, choice.kernel,
          [&](const tk_emit_call& call, const sdk::Emitter& out, costs::Work* work) {
            const Emission emission{op, setting, choice.kernel, values, call, out};
            choice.family->emit(emission);
            if (work != nullptr && choice.family->work != nullptr)
              choice.family->work(emission, *work);
          }};
}

}  // namespace

std::optional<sdk::Kernel> choose(const sdk::Operator& op, const Setting& setting) {
  std::optional<Choice> choice = find_family(op, setting);
  if (!choice) return {};
  return std::move(choice->kernel);
}

void emit(const sdk::Operator& op, const Setting& setting, const sdk::Values& values,
          const tk_emit_call& call, const sdk::Emitter& out) {
  const Choice choice = find_family(op, setting).value();
  costs::emit(op, writer_of(op, setting, values, choice), call, out);
}

sdk::CostAnswer estimate(const sdk::Operator& op, const Setting& setting, const sdk::Values& values,
                         std::string_view core, const tk_cost_query& query) {
  const Choice choice = find_family(op, setting).value();
  return costs::estimate(op, writer_of(op, setting, values, choice), core, query);
}

}  // namespace toolkit::plugins::tuned
