#include "core/emit/hop_functions.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/program/first_value.hpp"

namespace toolkit {

std::string count_hop(const ModelInterface& model, const Addresses& addresses) {
  const std::int32_t filling_hops = model.workload().hop->hops_to_fill() - 1;
  if (filling_hops == 0) return cat("return ", model.shared.macro, "_OK;\n");
  const std::string count =
      cat(addresses.of(find_once_flags(model.workload(), model.plan().program)), " + ",
          model.workload().resources.variables.back().size - sizeof(std::uint32_t));
  return cat("uint32_t hops;\nmemcpy(&hops, ", count, ", sizeof hops);\n",  //
             "if (hops >= ", filling_hops, ") return ", model.shared.macro, "_OK;\n",
             "++hops;\nmemcpy(", count, ", &hops, sizeof hops);\n",  //
             "return ", model.shared.macro, "_FILLING;\n");
}

std::vector<Parameter> push_parameters(const ModelInterface& model, const std::string& lead) {
  std::vector<Parameter> parameters = model.shared.memory_parameters(lead);
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    parameters.push_back(
        {cat("const ", c_type(model.inputs[i].tensor->type), "*"), cat(lead, "input_", i)});
  }
  for (const Parameter& parameter : model.invoke_parameters(lead)) {
    if (std::ranges::count(parameters, parameter.name, &Parameter::name) == 0)
      parameters.push_back(parameter);
  }
  return parameters;
}

std::string push_body(const ModelInterface& model) {
  std::string body;
  for (std::size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    if (port.supply != Port::Supply::arena) continue;
    // The caller may have put the frames in the arena's working bytes.
    body += cat("memmove(", port.name, "(", pass(model.shared.memory_parameters("tk_")),
                "), tk_input_", i, ", ", port.macro, "_BYTES);\n");
  }
  return cat(body, "return ", model.model.name, "_invoke(", pass(model.invoke_parameters("tk_")),
             ");\n");
}

}  // namespace toolkit
