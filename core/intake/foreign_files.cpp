#include "core/intake/foreign_files.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace toolkit {
namespace {

constexpr const char* kFromKeras =
    "convert it with tf.lite.TFLiteConverter.from_keras_model(keras.models.load_model(PATH))";
constexpr const char* kFromSavedModel =
    "convert it with tf.lite.TFLiteConverter.from_saved_model(FOLDER)";
constexpr const char* kFromTorch =
    "load the module in Python, and export it with torch.onnx.export, or to .tflite with "
    "litert-torch";
constexpr const char* kUnpack = "unpack it, and give the .tflite in it";
constexpr const char* kDownload = "download the raw file, not the page that shows it";

/// A file is of this kind if it has `magic` at byte `at`, and `mark` near its start or its end.
struct FileKind {
  std::size_t at;
  std::string_view magic;
  std::string_view mark;
  const char* name;
  const char* step;
};

constexpr std::string_view kZip = "PK\x03\x04";

// The first that matches counts. A protocol buffer has no magic, only a usual first field.
constexpr FileKind kFileKinds[] = {
    {0, "\x89HDF\r\n", "", "an HDF5 file, such as a Keras .h5 model", kFromKeras},
    {0, kZip, "model.weights.h5", "a Keras .keras archive", kFromKeras},
    {0, kZip, "data.pkl", "a PyTorch file", kFromTorch},
    {0, kZip, "/archive_format", "a PyTorch exported program", kFromTorch},
    {0, kZip, "saved_model.pb", "a zip archive of a TensorFlow SavedModel",
     "unpack it, and convert it with tf.lite.TFLiteConverter.from_saved_model(FOLDER)"},
    {0, kZip, "", "a zip archive",
     "unpack it, and give the .tflite in it, or the C file with its array"},
    {2, kZip, "", "a MediaPipe task bundle, which is a zip archive", kUnpack},
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "", "a PyTorch file", kFromTorch},
    {4, "ET12", "", "an ExecuTorch program",
     "convert the PyTorch module that it came from to .tflite with litert-torch"},
    {0, "\x1f\x8b\x08", "", "a gzip file", kUnpack},
    {257, "ustar", "", "a tar archive", kUnpack},
    {0, "\x93NUMPY", "", "a NumPy array", "give it with --input, and the .tflite as the model"},
    {8, "{\"", "\"data_offsets\"", "a safetensors file, which holds only weights", kFromTorch},
    {0, "version https://git-lfs", "", "a Git LFS pointer",
     "run 'git lfs pull' in its repository to get the file itself"},
    {0, "{", "\"weightsManifest\"", "a TensorFlow.js model",
     "make a Keras model of it with tensorflowjs_converter, and convert that to .tflite"},
    {0, "\x08\x01\x12", "serve", "the graph of a TensorFlow SavedModel", kFromSavedModel},
    {0, "\x0a", "\x0bPlaceholder", "a frozen TensorFlow graph",
     "convert it with tf.compat.v1.lite.TFLiteConverter.from_frozen_graph"},
};

std::string what_it_is(std::string_view name, std::string_view step) {
  return cat("this is ", name, ", not a .tflite, .circle or .onnx model; ", step);
}

/// A zip archive lists its files at its end.
bool has_mark(std::string_view content, std::string_view mark) {
  constexpr std::size_t kReach = 1 << 20;
  const std::size_t reach = std::min(content.size(), kReach);
  return content.substr(0, reach).find(mark) != std::string_view::npos ||
         content.substr(content.size() - reach).find(mark) != std::string_view::npos;
}

bool is_html(std::string_view content) {
  content.remove_prefix(std::min(content.size(), content.find_first_not_of(" \t\r\n")));
  const std::string start = lowercase(content.substr(0, 1024));
  return start.starts_with('<') && (start.find("<!doctype html") != std::string::npos ||
                                    start.find("<html") != std::string::npos);
}

}  // namespace

std::string foreign_file_kind(std::string_view content) {
  for (const FileKind& kind : kFileKinds) {
    if (content.size() > kind.at && content.substr(kind.at).starts_with(kind.magic) &&
        has_mark(content, kind.mark)) {
      return what_it_is(kind.name, kind.step);
    }
  }
  return is_html(content) ? what_it_is("an HTML page", kDownload) : "";
}

std::string foreign_folder_kind(const std::filesystem::path& folder) {
  const auto holds = [&](const char* name) {
    std::error_code ignored;
    return std::filesystem::exists(folder / name, ignored);
  };
  if (holds("saved_model.pb") || holds("saved_model.pbtxt"))
    return what_it_is("a TensorFlow SavedModel", kFromSavedModel);
  if (holds("model.weights.h5")) return what_it_is("an unpacked Keras model", kFromKeras);
  return what_it_is("a folder", "give the .tflite in it, or the C file with its array");
}

}  // namespace toolkit
