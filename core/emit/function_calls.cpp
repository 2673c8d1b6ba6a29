#include "core/emit/function_calls.hpp"

#include <cstdint>
#include <cstring>
#include <utility>

#include "core/base/error.hpp"
#include "toolkit/emit.hpp"
#include "toolkit/support/c_text.hpp"

namespace toolkit {
namespace {

constexpr std::uint32_t kOptionsAlignment = 8;

/// Users' functions are compiled against these types, so they only grow, at their ends. The sign @
/// stands for the prefix of the header's macros.
constexpr const char* kFunctionTypes = R"(#ifndef TK_CUSTOM_CALL_TYPES
#define TK_CUSTOM_CALL_TYPES

/* These are TFLite's numbers, and others may appear. */
enum {
  TK_CUSTOM_FLOAT32 = 0,
  TK_CUSTOM_FLOAT16 = 1,
  TK_CUSTOM_INT32 = 2,
  TK_CUSTOM_UINT8 = 3,
  TK_CUSTOM_INT64 = 4,
  TK_CUSTOM_BOOL = 6,
  TK_CUSTOM_INT16 = 7,
  TK_CUSTOM_INT8 = 9,
  TK_CUSTOM_UINT32 = 15,
  TK_CUSTOM_UINT16 = 16
};

/* Use the member of the tensor's type. Never write to an input, unless it is a variable. */
typedef union tk_custom_data {
  void* any;
  float* f32;
  int8_t* i8;
  uint8_t* u8; /* also for bool */
  int16_t* i16;
  uint16_t* u16; /* also for float16 */
  int32_t* i32;
  uint32_t* u32;
  int64_t* i64;
} tk_custom_data;

typedef struct tk_custom_tensor {
  tk_custom_data data; /* NULL if it is absent or empty. By rows, use tk_custom_row instead. */
  int32_t type;
  int32_t rank;
  const int32_t* shape;
  size_t elements;
  /* A row is one index of axis 1, if the rank is at least 3 and the batch is 1. Any other tensor
   * is one row. */
  int32_t rows;
  size_t row_elements;
  size_t row_bytes;
  /* A real value is scale x (level - zero_point). These are 0 unless it is quantised. */
  float scale;
  int32_t zero_point;
  int32_t scale_count; /* Several run along quantized_axis; the two above are the first. */
  int32_t quantized_axis;
  const float* scales;
  const int32_t* zero_points;
  int32_t ring_first_row, ring_rows; /* for tk_custom_row */
} tk_custom_tensor;

typedef struct tk_custom_call {
  const tk_custom_tensor* inputs;
  const tk_custom_tensor* outputs;
  int32_t input_count, output_count;
  int32_t first_row, end_row; /* Compute these rows of output 0, but not end_row. */
  const uint8_t* options;     /* the operator's own bytes in the model file */
  size_t options_size;
  void* const* scratch; /* a buffer for each size in the profile; it lasts for this call */
  void* state;          /* the operator's persistent bytes: zeros at first, and after a reset */
} tk_custom_call;

/* A cascade holds only the rows that are in use, so rows need not follow each other in memory. */
static inline tk_custom_data tk_custom_row(const tk_custom_tensor* tensor, int32_t row) {
  tk_custom_data found = tensor->data;
  int32_t slot = row - tensor->ring_first_row;
  if (tensor->ring_rows != 0) slot %= tensor->ring_rows;
  if (slot != 0) found.u8 += @_CONVERT(size_t, slot) * tensor->row_bytes;
  return found;
}

#endif

)";

constexpr std::string_view kDeclared = "(const tk_custom_call* call)";
constexpr std::string_view kCalled = "(&tk_function_call)";

template <class T>
const std::string& add_numbers(const char* role, ElementType type, const std::vector<T>& values,
                               ConstantPool& constants) {
  std::vector<std::uint8_t> bytes(values.size() * sizeof(T));
  if (!values.empty()) std::memcpy(bytes.data(), values.data(), bytes.size());
  return constants.add({.role = role, .type = type, .data = Bytes(std::move(bytes))});
}

std::int32_t rows_for_function(const Tensor& tensor) {
  const bool is_image = tensor.shape.size() >= 3 && tensor.shape[0] == 1 && tensor.size() != 0 &&
                        traits_of(tensor.type).block_elements == 1;
  return is_image ? tensor.shape[1] : 1;
}

std::string tensor_initialiser(const Tensor& tensor, const tk_emit_operand& operand,
                               ConstantPool& constants) {
  const auto& [scales, wide_points, axis] = tensor.quantization;
  std::vector<std::int32_t> points;
  points.reserve(wide_points.size());
  for (const std::int64_t point : wide_points) points.push_back(static_cast<std::int32_t>(point));
  const std::int32_t rows = rows_for_function(tensor);
  return cat(
      "{{(void*)", operand.data, "}, ", static_cast<int>(tensor.type), ", ", tensor.shape.size(),
      ", ", add_numbers("shape", ElementType::int32, tensor.shape, constants), ", ",
      tensor.elements(), "u, ", rows, ", ", tensor.elements() / rows, "u, ", tensor.size() / rows,
      "u,\n   ", sdk::c_literal(scales.empty() ? 0.0F : scales[0]), ", ",
      sdk::c_literal(points.empty() ? 0 : points[0]), ", ", scales.size(), ", ",
      sdk::c_literal(axis), ", ", add_numbers("scales", ElementType::float32, scales, constants),
      ", ", add_numbers("zero_points", ElementType::int32, points, constants), ", ",
      operand.first_row, ", ", operand.ring_rows, "}");
}

}  // namespace

std::set<std::string> functions_of(const std::vector<FirmwareModel>& models) {
  std::set<std::string> functions;
  for (const FirmwareModel& model : models) {
    for (const auto& procedure : model.plan->program.procedures) {
      for (const Call* call : statements_of_kind<Call>(procedure.second.body)) {
        const KernelChoice& kernel = model.plan->workload.kernel(call->op);
        if (kernel.calls_function) functions.insert(kernel.kernel);
      }
    }
  }
  return functions;
}

std::string declare_functions(const std::set<std::string>& functions, const std::string& macro) {
  if (functions.empty()) return "";
  std::string text =
      cat(kFunctionTypes,
          "/* You supply these, for custom operators. Any result but 0 fails the run. */\n");
  text.replace(text.find('@'), 1, macro);
  for (const std::string& function : functions) text += cat("int ", function, kDeclared, ";\n");
  return text + "\n";
}

std::string call_function(const Workload& workload, OperatorRef ref, const tk_emit_call& call,
                          ConstantPool& constants) {
  const Operator& op = workload.graph[ref];
  const KernelChoice& kernel = workload.kernel(ref);
  const auto tensor = [&](TensorId id) {
    return id == kNoTensor ? Tensor{.shape = {0}} : workload.graph[TensorRef{ref.subgraph, id}];
  };
  std::string text;
  const auto define_array = [&](const char* type, const char* name,
                                const std::vector<std::string>& items) {
    if (!items.empty()) text += cat(type, " ", name, "[] = {\n  ", join(items, ",\n  "), "};\n");
    return items.empty() ? "NULL" : name;
  };
  const auto define_tensors = [&](const char* name, const std::vector<TensorId>& ids,
                                  const tk_emit_operand* const* operands) {
    std::vector<std::string> items;
    items.reserve(ids.size());
    for (const TensorId id : ids)
      items.push_back(tensor_initialiser(tensor(id), *operands[items.size()], constants));
    return define_array("const tk_custom_tensor", name, items);
  };
  const bool is_whole = call.end_row == nullptr;
  const std::int32_t rows = op.outputs.empty() ? 1 : rows_for_function(tensor(op.outputs[0]));
  const std::vector<std::string> members{
      define_tensors("tk_inputs", op.inputs, call.inputs),
      define_tensors("tk_outputs", op.outputs, call.outputs),
      cat(op.inputs.size()),
      cat(op.outputs.size()),
      is_whole ? "0" : call.first_row,
      is_whole ? cat(rows) : call.end_row,
      constants.add({.role = "options", .data = op.custom_options, .alignment = kOptionsAlignment}),
      cat(op.custom_options.size(), "u"),
      define_array("void* const", "tk_buffers",
                   {call.scratch, call.scratch + kernel.scratch.size()}),
      kernel.persistent.empty() ? "NULL" : call.persistent[0]};
  return cat(text,
             "const tk_custom_call tk_function_call = ", plugins::braced(members, members.size()),
             ";\nif (", kernel.kernel, kCalled, " != 0) return 1;\n");
}

void check_names_are_free(const std::set<std::string>& functions, std::string_view source) {
  for (const std::string& name : functions) {
    for (auto at = source.find(name); at != std::string_view::npos;
         at = source.find(name, at + 1)) {
      const std::string_view before = source.substr(0, at);
      const std::string_view after = source.substr(at + name.size());
      if (word_at(source, at) != name || (at != 0 && !word_at(source, at - 1).empty())) continue;
      const bool is_used =
          after.starts_with('(') && !after.starts_with(kDeclared) && !after.starts_with(kCalled);
      const bool is_type = before.ends_with("} ") && after.starts_with(';');
      if (!is_used && !is_type && !before.ends_with("#define ")) continue;
      throw InputError("the profile names the function ", in_quotes(name),
                       ", but the emitted C needs that name for itself; choose another");
    }
  }
}

}  // namespace toolkit
