// session_repeater MODEL PROFILE RUNS
// Runs the model on zeros, and copies its inputs and outputs each time. Prints the CPU seconds.
#include <ctime>
#include <iostream>
#include <toolkit/session.hpp>

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv, argv + argc);
  toolkit::Session session(arguments.at(1), {.profile = arguments.at(2)});
  std::vector<std::vector<std::byte>> buffers;
  for (std::size_t i = 0; i < session.inputs().size(); ++i)
    session.bind_input(i, buffers.emplace_back(session.inputs()[i].size));
  for (std::size_t i = 0; i < session.outputs().size(); ++i)
    session.bind_output(i, buffers.emplace_back(session.outputs()[i].size));

  const std::clock_t start = std::clock();
  for (int runs = std::stoi(arguments.at(3)); runs > 0; --runs) session.invoke();
  std::cout << static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC << "\n";
}
