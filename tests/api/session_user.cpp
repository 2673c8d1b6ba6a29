// session_user MODEL PROFILE INPUT OUTPUT [stream | hop | SHAPE [FROM TO]]
// Runs the model on each input that the file holds, resets it, and does so again. Writes every
// first output, and prints the arena's size and how often a run allocated. A run may loop 1,000
// times. With "hop", each input is 2 frames, and only full windows give an output.
#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <toolkit/session.hpp>

namespace {

std::size_t allocations = 0;

/// Each byte of the input must be spoilt, or belong to an output.
void check_input_is_spoilt(toolkit::Session& session) {
  for (const std::byte& byte : session.input(0)) {
    bool is_gone = byte == std::byte{0x5A};
    for (std::size_t i = 0; i < session.outputs().size(); ++i) {
      const std::span<const std::byte> output = session.output(i);
      is_gone |= &byte >= output.data() && &byte < output.data() + output.size();
    }
    if (!is_gone) throw std::runtime_error("a byte of the input survived the run");
  }
}

void run(const std::vector<std::string>& arguments) {
  const bool streams = arguments.back() == "stream";
  const toolkit::SessionOptions options{.profile = arguments.at(2), .stream_input = streams};
  toolkit::ModelOptions model{.input_shapes = {arguments.back()}};
  if (arguments.size() == 8) model = {{arguments[5]}, {arguments[6]}, {arguments[7]}};
  const bool hops = arguments.back() == "hop";
  toolkit::Session session = hops ? toolkit::Session(arguments.at(1), options, {}, {.frames = 2})
                             : streams || arguments.size() == 5
                                 ? toolkit::Session(arguments.at(1), options)
                                 : toolkit::Session(arguments.at(1), options, model);
  session.limit_iterations(1000);
  std::ifstream file(arguments.at(3), std::ios::binary);
  const std::string inputs(std::istreambuf_iterator<char>(file), {});
  std::ofstream results(arguments.at(4), std::ios::binary);
  std::string result(session.outputs().at(0).size, 0);
  session.bind_output(0, std::as_writable_bytes(std::span(result)));
  std::span<const std::byte> input;
  session.bind_rows([&](std::size_t /*input*/, std::int32_t row, std::span<std::byte> destination) {
    std::ranges::copy(input.subspan(row * destination.size(), destination.size()),
                      destination.begin());
  });

  const std::size_t size = session.inputs().at(0).size;
  std::size_t while_running = 0;
  for (int pass = 0; pass < 2; ++pass) {
    for (std::size_t at = 0; at < inputs.size(); at += size) {
      input = std::as_bytes(std::span(inputs)).subspan(at, size);
      if (!streams) session.bind_input(0, input);
      const std::size_t before = allocations;
      session.invoke();
      while_running += allocations - before;
      if (!streams) check_input_is_spoilt(session);
      if (session.has_full_window()) results << result;
    }
    session.reset();
  }
  std::cout << session.arena_bytes() << " " << while_running << "\n";
}

}  // namespace

// The libraries must see these too.
__attribute__((visibility("default"))) void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

int main(int argc, char** argv) {
  try {
    run({argv, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
