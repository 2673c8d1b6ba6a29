// A portable kernel with its parameters: something to run here, or to write out as C.
#pragma once

#include <algorithm>

#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "plugins/portable/kernels/tkp_call.h"
#include "toolkit/execute.hpp"

namespace toolkit::plugins::portable {

/// A string is the name of a function.
using FieldValue =
    std::variant<std::int32_t, float, std::string, std::vector<std::int8_t>,
                 std::vector<std::uint8_t>, std::vector<std::int16_t>, std::vector<std::int32_t>,
                 std::vector<std::int64_t>, std::vector<float>>;

/// One member of a kernel's parameter struct. Members without one are zero.
struct Field {
  std::string designator;  // "window.stride_h"
  FieldValue value;
  bool is_pointer = false;  // to a constant table; otherwise a vector is an array in the struct
};

class Layer : public sdk::Prepared {
 public:
  Layer(const sdk::Operator& op, const char* source_name, const char* function_name,
        const char* params_type_name);
  void invoke(const tk_call& call) final;

  std::string source;       // This file of kernels/ defines the function.
  std::string function;     // "tkp_conv_s8"
  std::string params_type;  // "tkp_conv_params"
  std::vector<Field> fields;
  bool takes_rows = false;
  /// If the kernel itself takes no range of rows, this runs them one by one.
  std::unique_ptr<sdk::Prepared> row_by_row;
  const char* cost_family = "portable";  // It names a table of plugins/costs.
  /// Inputs that the kernel never reads, since the parameters hold what it needs of them.
  std::vector<std::size_t> unread_inputs;
  std::vector<std::unique_ptr<Layer>> parts;  // A fused kernel calls these.

 protected:
  virtual int run(const tkp_call& call) const = 0;

 private:
  std::size_t input_count_;
  std::vector<tkp_operand> operands_;
};

/// Set `params` through TKP_SET only, so that `fields` tells all of it.
template <class Params>
class LayerOf final : public Layer {
 public:
  using Function = int (*)(const Params*, const tkp_call*);

  LayerOf(const sdk::Operator& op, const char* file, Function kernel, const char* name,
          const char* type)
      : Layer(op, file, name, type), kernel_(kernel) {}

  void set(std::int32_t& member, const char* designator, std::int64_t value) {
    if (!std::in_range<std::int32_t>(value))
      throw std::range_error("it is too large for the kernel");
    fields.push_back({designator, member = static_cast<std::int32_t>(value)});
  }
  void set(float& member, const char* designator, float value) {
    fields.push_back({designator, member = value});
  }
  template <std::size_t Size, class Range>
  void set(std::int32_t (&member)[Size], const char* designator, const Range& values) {
    if (values.size() > Size) throw std::range_error("it has too many dimensions for the kernel");
    std::ranges::transform(values, member,
                           [](auto value) { return static_cast<std::int32_t>(value); });
    fields.push_back({designator, std::vector<std::int32_t>(member, member + values.size())});
  }
  /// An empty table leaves the pointer null.
  template <class T>
  void set(const T*& member, const char* designator, std::vector<T> table) {
    if (table.empty()) return;
    member = table.data();  // a vector's elements stay where they are when it moves
    fields.push_back({designator, std::move(table), true});
  }

  /// It takes over another layer, whose kernel and parameters become these two members.
  template <class Part>
  const Layer& adopt(int (*&callee)(const Part*, const tkp_call*), const std::string& callee_name,
                     Part& member, const std::string& designator, std::unique_ptr<Layer> layer) {
    const auto& part = dynamic_cast<const LayerOf<Part>&>(*layer);
    callee = part.kernel_;
    member = part.params;
    fields.push_back({callee_name, part.function});
    for (const Field& field : part.fields)
      fields.push_back({designator + "." + field.designator, field.value, field.is_pointer});
    return *parts.emplace_back(std::move(layer));
  }

  Params params{};

 private:
  template <class>
  friend class LayerOf;

  int run(const tkp_call& call) const override { return kernel_(&params, &call); }

  Function kernel_;
};

/// A C function with its name, for choosing among kernels that take the same parameters.
template <class Params>
struct NamedKernel {
  int (*function)(const Params*, const tkp_call*);
  const char* name;
};

}  // namespace toolkit::plugins::portable

// NOLINTBEGIN(bugprone-macro-parentheses)
#define TKP_KERNEL(function) {function, #function}

/// auto layer = TKP_LAYER(op, "tkp_conv.c", tkp_conv_params, kernel);
/// `kernel` is a NamedKernel, and `source` names the file that defines it.
#define TKP_LAYER(op, source, Params, kernel)                                                    \
  std::make_unique<::toolkit::plugins::portable::LayerOf<Params>>(op, source, (kernel).function, \
                                                                  (kernel).name, #Params)

#define TKP_SET(layer, member, ...) (layer)->set((layer)->params.member, #member, __VA_ARGS__)
#define TKP_ADOPT(layer, callee, member, part) \
  (layer)->adopt((layer)->params.callee, #callee, (layer)->params.member, #member, part)
// NOLINTEND(bugprone-macro-parentheses)
