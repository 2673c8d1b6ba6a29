#include "core/sound/wav.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/base/error.hpp"

namespace toolkit {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kRiffHeaderBytes = 12;
constexpr std::size_t kChunkHeaderBytes = 8;
/// A program that writes to a pipe cannot go back to fill in a size. It leaves 0, or about 2^31 or
/// 2^32.
constexpr std::uint64_t kLeastOpenSize = 0x7FFF0000;
constexpr std::size_t kLongestTrailer = 16384;

constexpr std::uint64_t kPcmFormat = 1;
constexpr std::uint64_t kFloatFormat = 3;
constexpr std::uint64_t kExtensibleFormat = 0xFFFE;
/// This follows the format's number in the GUID of an extensible header.
constexpr std::string_view kGuidTail = "\0\0\0\0\x10\0\x80\0\0\xAA\0\x38\x9B\x71"sv;

constexpr const char* kConvert = "convert it, as with 'ffmpeg -i FILE -c:a pcm_s16le NEW.wav'";

std::uint64_t little_endian(std::string_view bytes, std::size_t at, std::size_t width) {
  std::uint64_t value = 0;
  for (std::size_t i = width; i-- > 0;)
    value = value << 8U | static_cast<std::uint8_t>(bytes[at + i]);
  return value;
}

bool starts_with_chunk(std::string_view rest) {
  const auto is_text = [](char c) { return c >= ' ' && c <= '~'; };
  return rest.size() >= kChunkHeaderBytes && std::ranges::all_of(rest.substr(0, 4), is_text);
}

bool starts_with_whole_chunk(std::string_view rest) {
  return starts_with_chunk(rest) && little_endian(rest, 4, 4) <= rest.size() - kChunkHeaderBytes;
}

/// A byte should pad a chunk of an odd size. Some programs leave it out, and some make it a letter.
std::size_t padding_after(std::size_t size, std::string_view rest) {
  if (size % 2 == 0 || rest.empty() || starts_with_whole_chunk(rest)) return 0;
  return starts_with_chunk(rest) && !starts_with_chunk(rest.substr(1)) ? 0 : 1;
}

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return text.starts_with(name); });
}

bool starts_with_header(std::string_view rest) {
  return rest.size() >= kRiffHeaderBytes && rest.substr(8, 4) == "WAVE" &&
         starts_with_any(rest, {"RIFF", "RF64"});
}

/// After the samples, a program that writes to a pipe may still send tags, and the header that it
/// meant to put at the start. GStreamer sends both.
bool is_trailer(std::string_view rest) {
  while (starts_with_any(rest, {"LIST", "cue ", "id3 "}) && starts_with_whole_chunk(rest)) {
    const std::size_t size = little_endian(rest, 4, 4);
    rest.remove_prefix(kChunkHeaderBytes + size);
    rest.remove_prefix(padding_after(size, rest));
  }
  return rest.empty() ||
         (starts_with_header(rest) && rest.substr(rest.size() - kChunkHeaderBytes, 4) == "data");
}

/// Returns the size of the samples at the start of `rest`, where the header leaves it open.
std::size_t size_before_trailer(std::string_view rest) {
  std::size_t size = rest.size() - std::min(rest.size(), kLongestTrailer);
  while (!is_trailer(rest.substr(size))) ++size;
  return size;
}

/// Returns whether what follows the samples may be more of them, as when a recorder lost its power
/// before it updated the header, or two files were joined.
bool may_be_sound(std::string_view rest) {
  if (starts_with_header(rest)) return !is_trailer(rest);
  return rest.find_first_not_of('\0') != std::string_view::npos && !starts_with_whole_chunk(rest) &&
         !starts_with_any(rest, {"TAG", "ID3", "APETAGEX"});
}

void check_is_wav(std::string_view file) {
  if (file.empty()) throw InputError("it is empty");
  if (starts_with_header(file)) return;
  constexpr std::pair<std::string_view, const char*> kOthers[] = {
      {"RIFX", "a big-endian WAV file"}, {"fLaC", "a FLAC file"},
      {"OggS", "an Ogg file"},           {"ID3", "an MP3 file"},
      {"FORM", "an AIFF file"},          {"\x1A\x45\xDF\xA3", "a WebM file"}};
  for (const auto& [magic, name] : kOthers) {
    if (file.starts_with(magic)) throw InputError("it is ", name, "; ", kConvert);
  }
  if (file.find("ftyp") == 4) throw InputError("it is an MP4 or M4A file; ", kConvert);
  throw InputError("it does not start with the header of a WAV file. If it is bare samples, name ",
                   "it .bin; otherwise ", kConvert);
}

std::string name_of_format(std::uint64_t format) {
  constexpr std::pair<std::uint64_t, const char*> kNames[] = {
      {2, "ADPCM"}, {6, "A-law"}, {7, "mu-law"}, {0x11, "ADPCM"}, {0x31, "GSM"}, {0x55, "MP3"}};
  for (const auto& [known, name] : kNames) {
    if (known == format) return name;
  }
  return cat("in the format ", format);
}

Wav read_format(std::string_view chunk) {
  std::uint64_t format = chunk.size() < 2 ? 0 : little_endian(chunk, 0, 2);
  if (chunk.size() < (format == kExtensibleFormat ? 40U : 16U))
    throw InputError("its 'fmt' chunk is too short");
  if (format == kExtensibleFormat && chunk.substr(26).starts_with(kGuidTail))
    format = little_endian(chunk, 24, 2);
  if (format != kPcmFormat && format != kFloatFormat)
    throw InputError("its samples are ", name_of_format(format), ", not PCM or floats; ", kConvert);

  const std::uint64_t bits = little_endian(chunk, 14, 2);
  // Samples of fewer bits, such as 12 or 20, fill their bytes from the top.
  const Wav wav{.sample_rate = static_cast<std::uint32_t>(little_endian(chunk, 4, 4)),
                .channels = little_endian(chunk, 2, 2),
                .sample_bytes = (bits + 7) / 8,
                .is_float = format == kFloatFormat};
  if (wav.channels == 0 || wav.sample_rate == 0)
    throw InputError("its header gives no channels or no sample rate");
  if (wav.is_float ? bits != 32 && bits != 64 : bits == 0 || bits > 32) {
    throw InputError("its samples are ", wav.is_float ? "floats" : "integers", " of ", bits,
                     " bits; ", kConvert);
  }
  if (const std::uint64_t block = little_endian(chunk, 12, 2);
      block != wav.channels * wav.sample_bytes) {
    throw InputError("its header gives ", counted(block, "byte"), " for ",
                     counted(wav.channels, "channel"), " of ", bits, " bits; ", kConvert);
  }
  return wav;
}

}  // namespace

double Wav::sample(std::size_t index, std::size_t channel) const {
  const std::uint64_t bits =
      little_endian(data.text(), (index * channels + channel) * sample_bytes, sample_bytes);
  if (is_float) {
    return sample_bytes == sizeof(double) ? std::bit_cast<double>(bits)
                                          : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  }
  // Only 8-bit samples are stored without a sign, around 128.
  const std::uint64_t half = std::uint64_t{1} << (8 * sample_bytes - 1);
  return static_cast<double>(sample_bytes == 1 ? bits : bits ^ half) / static_cast<double>(half) -
         1;
}

Wav parse_wav(const Bytes& file) {
  const std::string_view text = file.text();
  check_is_wav(text);
  std::optional<Wav> wav;
  std::optional<Bytes> data;
  bool is_cut_short = false;
  std::size_t uncounted_bytes = 0;
  std::uint64_t long_data_size = 0;  // RF64 states it in a chunk of its own.
  for (std::size_t at = kRiffHeaderBytes; !(wav && data) && starts_with_chunk(text.substr(at));) {
    const std::string_view name = text.substr(at, 4);
    std::uint64_t size = little_endian(text, at + 4, 4);
    at += kChunkHeaderBytes;
    const std::string_view rest = text.substr(at);
    if (name == "data") {
      if (size == UINT32_MAX && long_data_size != 0) size = long_data_size;
      const bool is_open =
          size == 0 ? !starts_with_whole_chunk(rest) : size > rest.size() && size >= kLeastOpenSize;
      if (is_open) size = size_before_trailer(rest);
      is_cut_short = size > rest.size();
    }
    const std::string_view chunk = rest.substr(0, size);
    if (name == "data") data = file.slice(at, chunk.size());
    if (name == "fmt ") wav = read_format(chunk);
    if (name == "ds64" && chunk.size() >= 16) long_data_size = little_endian(chunk, 8, 8);
    at += chunk.size();
    at += padding_after(chunk.size(), text.substr(at));
    if (name == "data" && may_be_sound(text.substr(at))) uncounted_bytes = text.size() - at;
  }
  if (!wav || !data)
    throw InputError("it has no '", wav ? "data" : "fmt", "' chunk, so it is damaged or cut short");
  wav->data = *data;
  wav->is_cut_short = is_cut_short;
  wav->uncounted_bytes = uncounted_bytes;
  if (wav->length() == 0) throw InputError("it holds no samples");
  return *wav;
}

}  // namespace toolkit
