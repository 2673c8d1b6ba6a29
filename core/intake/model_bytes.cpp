#include "core/intake/model_bytes.hpp"

#include <algorithm>
#include <string>

#include "core/base/error.hpp"
#include "core/intake/c_arrays.hpp"
#include "core/intake/foreign_files.hpp"

namespace toolkit {
namespace {

/// Windows PowerShell saves what `xxd -i` prints as UTF-16. Only its ASCII matters here.
std::string narrowed(std::string_view utf16) {
  const std::size_t low = utf16.starts_with("\xFF\xFE") ? 0 : 1;
  std::string text;
  for (std::size_t at = 2; at + 1 < utf16.size(); at += 2)
    text += utf16[at + 1 - low] == '\0' ? utf16[at + low] : '?';
  return text;
}

/// Explains why source code gave no model.
void check_is_no_source(std::string_view text, bool has_arrays) {
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  if (has("INCBIN(") || has(".incbin"))
    throw InputError("this source only includes the model from another file; give that .tflite");
  if (has("edge-impulse-sdk/tensorflow/lite") && has("_invoke(")) {
    throw InputError("this is code from Edge Impulse's EON Compiler, which holds no model file; ",
                     "export with the TensorFlow Lite engine, or download the .tflite");
  }
  if (has_arrays) {
    throw InputError("none of the arrays in this source is a .tflite or .circle model: ",
                     "expected 'TFL3' or 'CIR0' at byte 4");
  }
  if (has("extern ") && has("[")) {
    throw InputError("this header declares arrays but defines none; give the .c, .cc or .cpp file ",
                     "that holds the model's bytes");
  }
}

Bytes model_in_source(std::string_view text) {
  std::vector<CArray> arrays = byte_arrays_in(text);
  const bool has_arrays = std::ranges::any_of(arrays, &CArray::is_list);
  std::erase_if(arrays, [](const CArray& array) { return !has_model_identifier(array.bytes); });
  if (arrays.empty()) {
    check_is_no_source(text, has_arrays);
    return {};
  }
  std::vector<std::string> names;
  for (const CArray& array : arrays) {
    const std::string name =
        array.name.empty() ? "the array" : "the array " + in_quotes(array.name);
    if (!array.fault.empty()) throw InputError(name, " holds a model, but ", array.fault);
    if (names.empty() || array.bytes != arrays.front().bytes)
      names.push_back(cat(name, " on line ", array.line));
  }
  if (names.size() > 1) {
    throw InputError("it holds different models, in ", names[0], " and ", names[1],
                     "; save the one that you mean in a file of its own");
  }
  const std::string& bytes = arrays.front().bytes;
  return Bytes(std::vector<std::uint8_t>(bytes.begin(), bytes.end()));
}

}  // namespace

bool has_model_identifier(std::string_view bytes) {
  return bytes.size() >= 8 && (bytes.substr(4, 4) == "TFL3" || bytes.substr(4, 4) == "CIR0");
}

Bytes model_bytes_in(const Bytes& file) {
  std::string_view text = file.text();
  if (has_model_identifier(text)) return file;
  std::string from_utf16;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    text = from_utf16 = narrowed(text);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (const std::string kind = foreign_file_kind(text); !kind.empty()) throw InputError(kind);
  if (text.find('\0') != std::string_view::npos) return file;
  const Bytes model = model_in_source(text);
  return model.empty() ? file : model;
}

void check_is_no_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored))
    throw InputError(printable(path.string()), ": ", foreign_folder_kind(path));
}

}  // namespace toolkit
