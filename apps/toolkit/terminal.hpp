#pragma once

#include "apps/commands/console.hpp"

namespace toolkit {

/// The program's console: it prints, and shows the progress of a long search.
class Terminal final : public Console {
 public:
  std::ostream& out() override;
  void warn(const std::vector<std::string>& warnings) override;
  PluginCatalog plugins(const Arguments& arguments) override;

 private:
  PlannedFile search(ModelFile model, Request request) override;
};

}  // namespace toolkit
