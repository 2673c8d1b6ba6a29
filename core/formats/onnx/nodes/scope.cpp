#include "core/formats/onnx/nodes/scope.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/formats/onnx/values/constants.hpp"

namespace toolkit::onnx {

std::optional<Binding> Scope::find(std::string_view name) const {
  if (const auto found = bindings.find(name); found != bindings.end()) return found->second;
  const proto::Links& links = flow[name];
  if (links.initializer != nullptr) return Binding{constant_of(*links.initializer)};
  return links.is_defined() || outer == nullptr ? std::nullopt : outer->find(name);
}

Binding Scope::at(std::string_view name) const {
  if (auto binding = find(name)) return *std::move(binding);
  throw InputError("no node, input or initializer gives ", in_quotes(name));
}

bool Scope::is_guess(std::string_view name) const {
  if (const auto found = bindings.find(name); found != bindings.end())
    return found->second.is_guess;
  return outer != nullptr && !flow[name].is_defined() && outer->is_guess(name);
}

const proto::Attribute* Scope::resolve(const proto::Attribute& attribute) const {
  if (attribute.reference.empty()) return &attribute;
  if (call == nullptr) {
    throw InputError("its attribute ", in_quotes(attribute.name),
                     " refers to another, outside a function");
  }
  const auto among = [&](const std::vector<proto::Attribute>& list) -> const proto::Attribute* {
    builder.construction().budget.spend(list.size());
    const auto found = std::ranges::find(list, attribute.reference, &proto::Attribute::name);
    return found == list.end() ? nullptr : &*found;
  };
  const proto::Attribute* given = among(call->node.attributes);
  if (given != nullptr) given = call->scope.resolve(*given);
  return given != nullptr ? given : among(call->function.defaults);
}

}  // namespace toolkit::onnx
