#include "core/packages/package.hpp"

#include <cctype>

#include "core/base/error.hpp"
#include "core/packages/arduino.hpp"
#include "core/packages/esp_idf.hpp"
#include "core/packages/zephyr.hpp"

namespace toolkit {
namespace {

/// This is Arduino's limit on the names of a library and of its folder.
constexpr std::size_t kLongestLibraryName = 63;

struct Ecosystem {
  const char* flag_value;
  /// Its own headers have these names, in any letter case, and one would hide the other.
  std::string_view headers;
  void (*lay_out)(const PackageContents& contents, Firmware& firmware);
};

constexpr Ecosystem kEcosystems[] = {
    {"cmake", "", nullptr},
    {"arduino",
     " arduino binary client delay esp hardwareserial ipaddress mbed pins_arduino print printable "
     "pulse reset sdkconfig server spi stream sync tone udp variant wire wiring wstring ",
     lay_out_for_arduino},
    {"esp-idf", " esp_attr esp_cpu esp_err sdkconfig ", lay_out_for_esp_idf},
    {"zephyr", " autoconf cmsis_core soc version ", lay_out_for_zephyr}};

const Ecosystem& ecosystem_of(Package package) {
  return kEcosystems[static_cast<std::size_t>(package)];
}

}  // namespace

std::vector<std::string> package_names() {
  std::vector<std::string> names;
  for (const Ecosystem& ecosystem : kEcosystems) names.emplace_back(ecosystem.flag_value);
  return names;
}

void check_package_name(Package package, const std::string& name) {
  const Ecosystem& ecosystem = ecosystem_of(package);
  const auto refusal = [&](const std::string& cause) {
    return UsageError("the name ", in_quotes(name), " cannot be used with --package ",
                      ecosystem.flag_value, ": ", cause, "; give another --name");
  };
  if (ecosystem.headers.find(" " + lowercase(name) + " ") != std::string_view::npos)
    throw refusal("the SDK has a header of that name");
  if (package == Package::arduino && name.size() > kLongestLibraryName)
    throw refusal(cat("a library's name has at most ", kLongestLibraryName, " characters"));
}

Firmware emit_package(Package package, const std::vector<FirmwareModel>& models,
                      const Target& target, FirmwareOptions options) {
  if (package == Package::cmake) return emit_firmware(models, target, options);
  options.sdk_has_main = true;
  const Firmware emitted = emit_firmware(models, target, options);
  const SharedInterface shared(models, options);
  Firmware firmware = emitted;
  ecosystem_of(package).lay_out(PackageContents(emitted, shared, models, options), firmware);
  return firmware;
}

std::vector<std::string> folder_warnings(Package package, const std::filesystem::path& folder) {
  if (package != Package::arduino && package != Package::esp_idf) return {};
  const std::string name =
      (std::filesystem::absolute(folder) / "").lexically_normal().parent_path().filename().string();
  if (!name.empty() && name == plain_text(name) && name.find(' ') == std::string::npos &&
      std::isalnum(static_cast<unsigned char>(name.front())) != 0 &&
      name.size() <= kLongestLibraryName) {
    return {};
  }
  return {cat("rename the folder ", in_quotes(name), ": ",
              package == Package::arduino ? "an Arduino library's" : "an ESP-IDF component's",
              " should start with a letter or a digit, and have at most ", kLongestLibraryName,
              " of those and . _ -")};
}

}  // namespace toolkit
