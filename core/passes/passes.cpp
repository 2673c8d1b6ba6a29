#include "core/passes/passes.hpp"

namespace toolkit {

void replace_with_all(Editor& editor, OperatorId id, std::vector<Operator> operators) {
  editor.replace(id, std::move(operators.back()));
  operators.pop_back();
  for (Operator& op : operators) editor.insert_before(id, std::move(op));
}

bool keeps_runner(const Editor& editor, const RewriteSettings& settings, const Operator& original,
                  const Operator& changed) {
  if (!settings.runner) return true;
  const std::string before = settings.runner(editor.subgraph(), original);
  return before.empty() || before == settings.runner(editor.subgraph(), changed);
}

bool has_runner(const Editor& editor, const RewriteSettings& settings, const Operator& op) {
  return !settings.runner || !settings.runner(editor.subgraph(), op).empty();
}

}  // namespace toolkit
