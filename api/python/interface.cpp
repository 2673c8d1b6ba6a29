// What python/toolkit_nn/_native.py calls through ctypes. The two ship together, so this is private
// and may change with any release. An `int` result is the command's exit code.
#include <clocale>

#include "api/python/python_call.hpp"
#include "apps/commands/failure.hpp"

namespace toolkit {
namespace {

template <class Body>
int exit_code_of(PythonCall& call, const Body& body) noexcept {
  try {
    body();
    return kDone;
  } catch (const std::exception&) {
    Failure failure = current_failure();
    call.error = std::move(failure.message);
    return failure.code;
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* toolkit_private_new() { return new PythonCall; }

void toolkit_private_delete(void* call) { delete static_cast<PythonCall*>(call); }

int toolkit_private_add(void* handle, const char* kind, const char* name, const char* data,
                        std::size_t size) {
  auto& call = *static_cast<PythonCall*>(handle);
  return exit_code_of(call, [&] { call.add(kind, name, {data, size}); });
}

/// Python gives this a thread of its own. The process's locale might put commas in emitted numbers.
int toolkit_private_run(void* handle, const char* action, GiveResult receiver) {
  static const auto plain_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  uselocale(plain_locale);
  auto& call = *static_cast<PythonCall*>(handle);
  return exit_code_of(call, [&] { call.run(action, receiver); });
}

void toolkit_private_stop(void* call) { static_cast<PythonCall*>(call)->stop(); }

const char* toolkit_private_error(void* call) {
  return static_cast<PythonCall*>(call)->error.c_str();
}

void* toolkit_private_input(void* call, std::size_t index) {
  return static_cast<PythonCall*>(call)->session().input(index).data();
}

const void* toolkit_private_output(void* call, std::size_t index) {
  return static_cast<PythonCall*>(call)->session().output(index).data();
}

int toolkit_private_invoke(void* handle) {
  auto& call = *static_cast<PythonCall*>(handle);
  return exit_code_of(call, [&] { call.invoke(); });
}

int toolkit_private_reset(void* handle) {
  auto& call = *static_cast<PythonCall*>(handle);
  return exit_code_of(call, [&] { call.session().reset(); });
}

bool toolkit_private_has_full_window(void* call) {
  return static_cast<PythonCall*>(call)->session().has_full_window();
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace toolkit
