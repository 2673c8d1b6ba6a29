#pragma once

#include <chrono>
#include <csignal>
#include <cstdint>
#include <optional>
#include <string>

#include "core/base/effort.hpp"

namespace toolkit {

/// Watches one search. While it lives, Ctrl-C ends the search and not the program (a second one
/// does), and a search of over half a second shows a line of progress if stderr is a terminal.
class SearchMonitor {
 public:
  SearchMonitor();
  ~SearchMonitor();
  SearchMonitor(const SearchMonitor&) = delete;
  SearchMonitor& operator=(const SearchMonitor&) = delete;

  /// Returns so many seconds if given, else so many units of work. It may not outlive the monitor.
  Effort effort(std::optional<double> seconds, std::uint64_t units);
  /// This is for an Effort that is made elsewhere.
  Effort::Heartbeat heartbeat();

  /// Sets the figures that the line of progress shows.
  void report(std::uint64_t best_bytes, std::uint64_t lower_bound);
  bool interrupted() const;

 private:
  using Clock = std::chrono::steady_clock;

  void draw();

  struct sigaction previous_handler_{};
  bool on_terminal_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_draw_;
  std::uint64_t best_bytes_ = 0;
  std::uint64_t lower_bound_ = 0;
};

}  // namespace toolkit
