#include "core/formats/reading/read_model.hpp"

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/lent_files.hpp"
#include "core/base/limits.hpp"
#include "core/formats/onnx/import.hpp"
#include "core/formats/write_model.hpp"
#include "core/intake/model_bytes.hpp"

namespace toolkit {
namespace {

bool needs_conversion(const Bytes& file) {
  return !has_model_identifier(file.text()) && onnx::is_onnx(file.text());
}

/// A large model may give cause for thousands.
std::vector<std::string> first_notes(std::vector<std::string> notes) {
  constexpr std::size_t kMost = 20;
  if (notes.size() <= kMost) return notes;
  notes[kMost - 1] = cat("The conversion has ", grouped(notes.size() - kMost + 1), " more notes.");
  notes.resize(kMost);
  return notes;
}

}  // namespace

ModelFile parse_any_model(const Bytes& file, const ReadOptions& options,
                          const std::optional<std::filesystem::path>& path) {
  if (!needs_conversion(file)) return parse_model(file);
  onnx::ImportOptions wanted{
      .from = options.from, .to = options.to, .marks_layouts = options.channels_last_edges};
  for (const std::string& text : options.input_shapes)
    wanted.input_shapes.push_back(parse_input_shape(text));
  onnx::ImportedModel imported = onnx::import_model(file, path, wanted);
  ModelFile model = parse_model(write_new_model(std::move(imported.graph)));
  model.converted_from = "ONNX";
  model.notes = first_notes(std::move(imported.notes));
  model.weight_files = std::move(imported.weight_files);
  return model;
}

ModelFile read_model_asking(const std::filesystem::path& path,
                            const std::function<ReadOptions()>& options) {
  check_is_no_folder(path);
  const Bytes file = read_file(path, limits::kModelBytes);
  const ReadOptions wanted = needs_conversion(file) ? options() : ReadOptions();
  const auto place = LentFiles::find(path) == nullptr ? std::optional(path) : std::nullopt;
  try {
    ModelFile model =
        with_context(path.string(), [&] { return parse_any_model(file, wanted, place); });
    model.origin = path.string();
    return model;
  } catch (const TargetError& refusal) {
    throw TargetError(path.string(), ": ", refusal.what());
  }
}

ModelFile read_model(const std::filesystem::path& path, const ReadOptions& options) {
  return read_model_asking(path, [&] { return options; });
}

std::vector<std::string> weight_files_of(const std::filesystem::path& path, const Bytes& content) {
  if (!needs_conversion(content)) return {};
  return with_context(path.string(), [&] { return onnx::weight_files(content, path); });
}

}  // namespace toolkit
