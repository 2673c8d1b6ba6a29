#include "apps/common/command_line.hpp"

#include <algorithm>
#include <boost/program_options.hpp>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

namespace po = boost::program_options;

po::options_description to_description(const std::vector<Flag>& flags) {
  constexpr unsigned kColumns = 100;
  po::options_description description(kColumns, kColumns / 2);
  for (const Flag& flag : flags) {
    if (flag.value.empty()) {
      description.add_options()(flag.name.c_str(), flag.help.c_str());
    } else {
      auto* value = po::value<std::string>()->value_name(flag.value);
      description.add_options()(
          flag.name.c_str(), flag.takes_several() ? value->multitoken() : value, flag.help.c_str());
    }
  }
  return description;
}

}  // namespace

Arguments parse_arguments(const std::vector<Flag>& flags, const std::vector<std::string>& words) {
  const po::options_description description = to_description(flags);
  std::vector<po::option> options;
  try {
    constexpr int kStyle =
        po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    options = po::command_line_parser(words).options(description).style(kStyle).run().options;
  } catch (const po::unknown_option& error) {
    std::vector<std::string> known;
    known.reserve(flags.size());
    for (const Flag& flag : flags) known.push_back("--" + flag.long_name());
    throw UsageError("unknown flag ", in_quotes(error.get_option_name()),
                     suggestion(error.get_option_name(), known));
  } catch (const po::error& error) {
    throw UsageError(printable(error.what()));
  }

  Arguments arguments;
  for (const po::option& option : options) {
    const std::string value = option.value.empty() ? "" : option.value.front();
    if (option.string_key.empty()) {
      arguments.operands.push_back(value);
      continue;
    }
    std::vector<std::string>& values = arguments.flags[option.string_key];
    if (!values.empty() && values.back() != value &&
        !std::ranges::find(flags, option.string_key, &Flag::long_name)->repeatable) {
      throw UsageError("--", option.string_key, " is given twice");
    }
    values.push_back(value);
    if (option.value.size() > 1)
      values.insert(values.end(), option.value.begin() + 1, option.value.end());
  }
  return arguments;
}

std::string describe_flags(const std::vector<Flag>& flags) {
  const unsigned width = to_description(flags).get_option_column_width();
  std::ostringstream text;
  for (const auto& [heading, members] : sections_of(flags)) {
    text << "\n" << heading << ":\n";
    to_description(members).print(text, width);
  }
  return text.str();
}

}  // namespace toolkit
