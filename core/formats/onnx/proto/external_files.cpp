#include "core/formats/onnx/proto/external_files.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/file_set.hpp"
#include "core/base/files.hpp"
#include "core/base/limits.hpp"

namespace toolkit::onnx {

const Bytes& ExternalFiles::content_of(std::string_view location) {
  namespace fs = std::filesystem;
  const auto refusal = [&](const std::string& why) {
    return InputError("its data are in ", in_quotes(location), ", ", why);
  };
  if (!model_) throw refusal("so give the model's path, and not its content");
  const std::string outside = "but weights are read only from the model's folder and below it";
  const fs::path relative(location);
  if (!stays_in_folder(relative) || location.find('\0') != std::string_view::npos)
    throw refusal(outside);
  std::error_code failure;
  const fs::path named = model_->parent_path() / relative;
  const fs::path file = fs::canonical(named, failure);
  if (failure) throw refusal("which cannot be read beside the model: " + failure.message());
  const auto is_in = [&](const fs::path& folder) {
    const fs::path real = fs::canonical(folder, failure);
    return !failure && std::ranges::mismatch(real, file).in1 == real.end();
  };
  // A download cache makes both files links into one other folder.
  if (!is_in(model_->parent_path() / ".") && !is_in(fs::canonical(*model_, failure).parent_path()))
    throw refusal("which links to another folder, " + outside);
  if (!fs::is_regular_file(file, failure)) throw refusal("which is no regular file");

  const auto [entry, is_new] = contents_.try_emplace(file);
  if (is_new) {
    const std::uint64_t size = fs::file_size(file, failure);
    if (!failure) budget_.add_file(size);
    entry->second = read_file(file, limits::kModelBytes);
    paths_.push_back(named.string());
  }
  return entry->second;
}

Bytes ExternalFiles::read(std::string_view location, std::uint64_t offset, std::uint64_t length) {
  const Bytes& content = content_of(location);
  if (offset > content.size() || length > content.size() - offset) {
    throw InputError("its data are ", counted(length, "byte"), " from offset ", grouped(offset),
                     " of ", in_quotes(location), ", which has only ", grouped(content.size()));
  }
  return content.slice(offset, length);
}

}  // namespace toolkit::onnx
