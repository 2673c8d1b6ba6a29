// What a kernel does for one operator, as counts of named terms. See docs/reference/estimates.md.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

namespace toolkit::plugins::costs {

class Work {
 public:
  struct Count {
    double once = 0;
    double each_call = 0;
  };

  /// These terms cost only wait states: the bytes that come from flash past the data cache, and
  /// those of the tables that the step has.
  static constexpr const char* kStreamed = "streamed";
  static constexpr const char* kTableBytes = "table_bytes";

  Work(std::string kernel_name, std::uint64_t data_cache)
      : kernel(std::move(kernel_name)), data_cache_(static_cast<double>(data_cache)) {}

  /// It adds to how often something is done for the whole operator, however many calls that takes.
  template <class Number>
  void count(const std::string& term, Number times) {
    terms_[term].once += static_cast<double>(times);
  }

  /// It adds to how often something is done in every call.
  template <class Number>
  void each_call(const std::string& term, Number times) {
    terms_[term].each_call += static_cast<double>(times);
  }

  /// So many bytes of constants are read from first to last, so many times in a row. That is
  /// done for each of the `rounds`.
  template <class Bytes, class Number>
  void stream(Bytes bytes, Number times, double rounds = 1) {
    const auto size = static_cast<double>(bytes);
    count(kStreamed, rounds * size * (size > data_cache_ ? static_cast<double>(times) : 1));
  }

  /// What is counted so far is one row's work, and the step calls the kernel for so many rows.
  void repeat(double rows) {
    for (auto& [term, count] : terms_) count = {(count.once + count.each_call) * rows};
    count("calls", rows);
  }

  const std::map<std::string, Count>& terms() const { return terms_; }

  /// Operators with one name share the figures for their terms.
  std::string kernel;
  /// A function that calls itself has at most so many frames on the stack.
  std::int64_t recursion = 1;
  /// The step's own loop over rows works out so many addresses.
  std::int64_t row_addresses = 0;

 private:
  double data_cache_;
  std::map<std::string, Count> terms_;
};

}  // namespace toolkit::plugins::costs
