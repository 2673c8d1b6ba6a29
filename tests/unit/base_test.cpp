#include <doctest/doctest.h>

#include "core/base/effort.hpp"
#include "core/base/text.hpp"
#include "tests/unit/support.hpp"

namespace toolkit::test {
namespace {

Profile profile_from(const std::string& text, const Profile& base = {}) {
  return read_profile(JsonReader::parse(text), base);
}

std::string complaint(const std::string& text) {
  return failure_of([&] { Target(profile_from(text), shipped_plugins(), kNative); });
}

}  // namespace

TEST_SUITE("base") {
  TEST_CASE("sizes as people type them") {
    for (const char* text : {"262144", "256K", "256k", " 256 KiB ", "256KB", "0x40000", "0.25M"}) {
      CHECK(parse_size(text) == 262144);
    }
    for (const char* text :
         {"", "K", "-1", "256,000", "256.000", "1e3", "12Q", "0x", "nan", "inf"}) {
      CHECK_FALSE(parse_size(text));
    }
    CHECK(parse_size("9007199254740993") == 0x20000000000001);
    CHECK(parse_size("0x20000000000001") == 0x20000000000001);
    CHECK_FALSE(parse_size("18446744073709551616"));
  }

  TEST_CASE("names cannot steer a terminal") {
    CHECK(printable("a\x1b[2J\n\xc2\x9b\xc3\xa9") == "a\\x1b[2J\\x0a\\x9b\xc3\xa9");
  }

  TEST_CASE("a part of an effort spends from the whole") {
    Effort whole = Effort::of_work(1000);
    {
      Effort part = whole.part(0.25);
      CHECK(part.spend(249));
      CHECK_FALSE(part.spend(1));
    }
    CHECK(whole.spend(749));
    CHECK_FALSE(whole.spend(1));
    CHECK(Effort::of_seconds(1000, [] { return false; }).exhausted());
  }

  TEST_CASE("a wrong key or value in a profile is named, with the nearest right one") {
    CHECK(complaint(R"({"alignmnet": 4})") == "unknown key 'alignmnet'; did you mean 'alignment'?");
    CHECK(complaint(R"({"optimize": "sped"})") ==
          "optimize: unknown value 'sped'; did you mean 'speed'?");
    CHECK(complaint(R"({"memories": [{"name": "a", "size": -1}]})")
              .starts_with("memories[0].size: expected a size"));
    CHECK(complaint(R"({"plugins": ["cmsis-nn"]})").ends_with("did you mean 'cmsisnn'?"));
    CHECK(complaint(R"({"plugins": [{"name": "cmsisnn", "options": {"use_dsp": true}}]})")
              .find("'dsp'") != std::string::npos);
    CHECK(complaint("{\n\"alignment\": 4,\n}") == "line 2: JSON allows no comma before '}'");
    CHECK(complaint(R"({"alignment": 4, "alignment": 8})") == "'alignment' is given twice");
  }

  TEST_CASE("a profile may have a byte order mark, comments and CRLF") {
    CHECK(profile_from("\xef\xbb\xbf{ // the bus\r\n\"alignment\": 8 }\r\n").alignment == 8);
  }

  TEST_CASE("a plugin that is listed again keeps the options that are not") {
    const Profile profile =
        profile_from(R"({"plugins": [{"name": "cmsisnn", "options": {"mve": false}}, "mcu"]})",
                     shipped_profile("cortex-m55"));
    CHECK(profile.plugins[0].options.at("mve") == PluginOption(false));
    CHECK(profile.plugins[0].options.at("dsp") == PluginOption(true));
  }
}

}  // namespace toolkit::test
