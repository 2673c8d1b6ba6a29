#include "plugins/tuned/helium/listing.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <tuple>

#include "plugins/tuned/family/asm_statements.hpp"

namespace toolkit::plugins::tuned::helium {
namespace {

// The bits are r0 to r15, q0 to q7, and then these.
constexpr int kFirstVectorBit = 16;
constexpr std::uint32_t kStackBit = 1U << 13;  // It stands for sp, and for the memory there.
constexpr std::uint32_t kLinkBit = 1U << 14;
constexpr std::uint32_t kMaskBit = 1U << 24;

std::uint32_t registers_in(const std::string& operand) {
  std::uint32_t bits = 0;
  for (std::size_t i = 0; i + 1 < operand.size(); ++i) {
    if (operand.compare(i, 2, "sp") == 0) bits |= kStackBit;
    if (operand.compare(i, 2, "lr") == 0) bits |= kLinkBit;
    if ((operand[i] == 'r' || operand[i] == 'q') && std::isdigit(operand[i + 1]) != 0) {
      bits |= 1U << (std::stoi(operand.substr(i + 1)) + (operand[i] == 'q' ? kFirstVectorBit : 0));
    }
  }
  return bits;
}

bool starts_with_any(const std::string& text, std::initializer_list<const char*> starts) {
  return std::ranges::any_of(starts, [&](const char* start) { return text.starts_with(start); });
}

}  // namespace

int Listing::Instruction::delay_of(const Instruction& later) const {
  if ((results & later.reads) != 0) return latency;
  return (writes & later.reads) != 0 || (reads & later.writes) != 0 ? 1 : 0;
}

void Listing::set_timing(const std::string& mnemonic, bool is_gather, Instruction& instruction) {
  const auto timing = [&]() -> std::tuple<Pipe, int, int> {
    if (starts_with_any(mnemonic, {"ldr", "str"})) return {Pipe::memory, 1, 2};
    if (!mnemonic.starts_with('v') || mnemonic.starts_with("vctp")) return {Pipe::none, 1, 1};
    if (is_gather) return {Pipe::memory, 4, 2};
    if (starts_with_any(mnemonic, {"vldr", "vstr"})) return {Pipe::memory, 2, 1};
    if (starts_with_any(mnemonic, {"vml", "vmul", "vqdm", "vqrdm"})) return {Pipe::multiply, 2, 2};
    if (mnemonic.starts_with("vqmov")) return {Pipe::integer, 2, 3};
    return {Pipe::integer, 2, mnemonic.starts_with("vrshl") ? 2 : 1};
  };
  std::tie(instruction.pipe, instruction.busy, instruction.latency) = timing();
}

void Listing::append(const std::string& mnemonic, const std::vector<std::string>& operands,
                     bool is_masked) {
  Instruction instruction{mnemonic, is_masked, is_masked ? kMaskBit : 0};
  if (is_masked) instruction.text.insert(mnemonic.find('.'), "t");
  const bool is_store = starts_with_any(mnemonic, {"str", "vstr"});
  const bool has_result = !is_store && !starts_with_any(mnemonic, {"cmp", "vctp"});
  const std::size_t results = starts_with_any(mnemonic, {"ldrd", "vidup"}) ? 2 : has_result;
  bool is_gather = false;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::string& operand = operands[i];
    const std::uint32_t registers = registers_in(operand);
    instruction.text += (i == 0 ? " " : ", ") + operand;
    instruction.reads |= registers;
    if (i < results) instruction.results |= registers;
    if (!operand.starts_with('[')) continue;
    is_gather = registers >> kFirstVectorBit != 0;
    if (operand.ends_with('!') || i + 1 < operands.size()) instruction.writes |= registers;
    if (is_store) instruction.writes |= registers & kStackBit;
  }
  instruction.writes |= instruction.results | (mnemonic.starts_with("vctp") ? kMaskBit : 0);
  set_timing(mnemonic, is_gather, instruction);
  pending_.push_back(std::move(instruction));
}

// Of the instructions that can start soonest, the one with the longest chain behind it goes first.
void Listing::schedule() {
  const std::size_t count = pending_.size();
  std::vector<int> chain(count);
  std::vector<int> awaited(count);
  std::vector<int> ready(count);
  int later_products = 0;  // Dot products share no register, but queue for their pipe.
  for (std::size_t i = count; i-- > 0;) {
    for (std::size_t later = i + 1; later < count; ++later) {
      const int delay = pending_[i].delay_of(pending_[later]);
      if (delay == 0) continue;
      chain[i] = std::max(chain[i], delay + chain[later]);
      ++awaited[later];
    }
    if (pending_[i].text.starts_with("vmlav")) {
      later_products = chain[i] = std::max(chain[i], later_products + pending_[i].busy);
    }
  }
  std::array<int, 4> pipe_free{};
  const auto free_at = [&](std::size_t i) -> int& {
    return pipe_free.at(static_cast<std::size_t>(pending_[i].pipe));
  };
  for (int now = 0;;) {
    const auto start = [&](std::size_t i) { return std::max({now, ready[i], free_at(i)}); };
    std::size_t best = count;
    for (std::size_t i = 0; i < count; ++i) {
      if (awaited[i] != 0) continue;
      if (best == count || std::pair(start(i), -chain[i]) < std::pair(start(best), -chain[best]))
        best = i;
    }
    if (best == count) break;
    const Instruction& chosen = pending_[best];
    if (chosen.is_masked) {
      lines_.emplace_back("vpst");
      ++now;
    }
    lines_.push_back(chosen.text);
    now = start(best);
    free_at(best) = now + chosen.busy;
    awaited[best] = -1;
    for (std::size_t later = best + 1; later < count; ++later) {
      const int delay = chosen.delay_of(pending_[later]);
      if (delay == 0) continue;
      ready[later] = std::max(ready[later], now + delay);
      --awaited[later];
    }
    ++now;
  }
  pending_.clear();
}

void Listing::fence(const std::string& line) {
  schedule();
  lines_.push_back(line);
}

std::string Listing::define(const std::string& stem, const std::vector<std::int64_t>& traits,
                            const std::string& parameters, const sdk::Emitter& out) const {
  std::string name = stem;
  for (const std::int64_t trait : traits) name += "_" + std::to_string(trait);
  const auto is_instruction = [](const std::string& line) { return !line.ends_with(':'); };
  name += "_" + std::to_string(std::ranges::count_if(lines_, is_instruction));

  constexpr std::size_t kLinesInAString = 64;
  std::vector<std::string> strings;
  strings.reserve(lines_.size());
  for (const std::string& line : lines_)
    strings.push_back((is_instruction(line) ? "\"  " : "\"") + line + "\\n\"");
  const std::string head = "TKT_LOOP void " + name + "(" + parameters + ") {\n";
  out.support(name.c_str(), (head + asm_statements(strings, kLinesInAString) + "}\n").c_str());
  return name;
}

std::string at(const std::string& base, std::int64_t offset) {
  return "[" + base + (offset == 0 ? "" : ", #" + std::to_string(offset)) + "]";
}

std::string Cursor::next(std::int64_t bytes, bool rebases) {
  const std::int64_t offset = offset_;
  rebases = offset != 0 && (rebases || offset + bytes > reach_);
  offset_ = (rebases ? 0 : offset) + bytes;
  return at("r3", offset) + (rebases ? "!" : "");
}

}  // namespace toolkit::plugins::tuned::helium
