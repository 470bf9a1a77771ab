#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

#include <boost/crc.hpp>
#include <nlohmann/json.hpp>
#include <openssl/evp.h>

#include <preheat/interop/torch_blob.hpp>

namespace preheat {
namespace {

constexpr std::size_t blob_crc_size = 4;
constexpr std::uint64_t blob_version = 1;
constexpr std::string_view torch_name_of_aot = "aot_autograd";

std::uint32_t crc32_of(std::string_view data) {
  boost::crc_32_type crc;
  crc.process_bytes(data.data(), data.size());
  return crc.checksum();
}

std::string to_big_endian(std::uint64_t value, std::size_t size = 8) {
  std::string bytes(size, '\0');
  for (; size > 0; value >>= 8) bytes[--size] = static_cast<char>(value);
  return bytes;
}

std::uint64_t from_big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

/// Calls OpenSSL's base64 encoder or decoder. Nothing if it fails.
std::optional<std::string> recode_base64(decltype(EVP_EncodeBlock) recode, std::string_view in) {
  std::string out(2 * in.size() + 4, '\0');
  const int size =
      recode(reinterpret_cast<unsigned char*>(out.data()),
             reinterpret_cast<const unsigned char*>(in.data()), static_cast<int>(in.size()));
  if (size < 0) return std::nullopt;
  out.resize(size);
  return out;
}

class BlobReader {
 public:
  BlobReader(Bytes blob, std::string_view name) : rest_(std::move(blob)), name_(name) {}

  bool at_end() const { return rest_.empty(); }

  Bytes take(std::uint64_t size) {
    if (size > rest_.size())
      throw Error(ErrorCode::truncated, "{} is cut short; copy it again", name_);
    Bytes taken = rest_.slice(0, size);
    rest_ = rest_.slice(size);
    return taken;
  }

  std::uint64_t number() { return from_big_endian(take(8).view()); }
  Bytes bytes() { return take(number()); }

  std::string text() {
    const Bytes coded = bytes();
    if (coded.size() / 4 > limits::key_size / 3 + 1) {
      throw Error(ErrorCode::limit_exceeded, "{} has a key of over {}", name_,
                  format_size(limits::key_size));
    }
    const auto decoded = recode_base64(EVP_DecodeBlock, coded.view());
    if (!decoded) throw Error(ErrorCode::damaged, "{} has a name that is not base64", name_);
    // OpenSSL decodes the padding too.
    const std::size_t padding = coded.size() - (coded.view().find_last_not_of('=') + 1);
    return decoded->substr(0, decoded->size() - padding);
  }

  ArtifactType type() {
    const std::string name = text();
    if (name == torch_name_of_aot) return ArtifactType::aot;
    if (ArtifactType::is_valid(name)) return ArtifactType(name);
    throw Error(ErrorCode::wrong_format, "{} has artifacts of the type {}, which is no type's name",
                name_, detail::quote(name));
  }

 private:
  Bytes rest_;
  std::string_view name_;
};

void check_torch_header(std::string_view blob, std::string_view name) {
  // With no magic number, a small version is the only sign of the format.
  const bool has_header = blob.size() >= blob_crc_size + 8;
  const std::uint64_t version = has_header ? from_big_endian(blob.substr(blob_crc_size, 8)) : 0;
  if (version == 0 || version > 255) {
    throw Error(ErrorCode::wrong_format,
                "{} is not a blob from torch.compiler.save_cache_artifacts", name);
  }
  if (from_big_endian(blob.substr(0, blob_crc_size)) != crc32_of(blob.substr(blob_crc_size))) {
    throw Error(ErrorCode::damaged, "{} is damaged or cut short: its checksum fails; copy it again",
                name);
  }
  if (version != blob_version) {
    throw Error(ErrorCode::unsupported_version,
                "{} has version {} of PyTorch's format, and preheat reads version {}", name,
                version, blob_version);
  }
}

}  // namespace

std::vector<TorchArtifact> read_torch_blob(const Bytes& blob, std::string_view name) {
  check_torch_header(blob.view(), name);
  BlobReader reader(blob.slice(blob_crc_size + 8), name);
  std::vector<TorchArtifact> artifacts;
  while (!reader.at_end()) {
    const ArtifactType type = reader.type();
    const std::uint64_t count = reader.number();
    if (count > limits::bundle_artifacts - artifacts.size()) {
      throw Error(ErrorCode::limit_exceeded, "{} has over {} artifacts", name,
                  detail::format_count(limits::bundle_artifacts));
    }
    for (std::uint64_t i = 0; i < count; ++i) {
      std::string key = reader.text();
      artifacts.push_back({type, std::move(key), reader.bytes()});
    }
  }
  return artifacts;
}

bool torch_can_load(ArtifactType type, std::string_view key) {
  constexpr std::array known = {ArtifactType::inductor,
                                ArtifactType::autotune,
                                ArtifactType::aot,
                                ArtifactType::pgo,
                                ArtifactType("precompile"),
                                ArtifactType("inductor_cpp"),
                                ArtifactType("inductor_triton"),
                                ArtifactType("triton_runtime")};
  if (std::ranges::count(known, type) == 0 || key.size() > limits::key_size) return false;
  try {
    return !nlohmann::json(key).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;  // Not UTF-8.
  }
}

Bytes write_torch_blob(const std::vector<TorchArtifact>& artifacts) {
  // PyTorch's reader keeps only the last batch of a type.
  std::map<ArtifactType, std::vector<const TorchArtifact*>> batches;
  std::size_t room = 1024;
  for (const TorchArtifact& artifact : artifacts) {
    if (!torch_can_load(artifact.type, artifact.key)) {
      throw Error(ErrorCode::invalid_argument, "PyTorch cannot load the {} artifact {}",
                  artifact.type, detail::quote(artifact.key));
    }
    batches[artifact.type].push_back(&artifact);
    room += 20 + 2 * artifact.key.size() + artifact.content.size();
  }

  std::string blob(blob_crc_size, '\0');
  blob.reserve(room);
  const auto add_bytes = [&](std::string_view bytes) {
    blob.append(to_big_endian(bytes.size())).append(bytes);
  };
  const auto add_text = [&](std::string_view text) {
    add_bytes(recode_base64(EVP_EncodeBlock, text).value());
  };
  blob += to_big_endian(blob_version);
  for (const auto& [type, batch] : batches) {
    add_text(type == ArtifactType::aot ? torch_name_of_aot : type.name());
    blob += to_big_endian(batch.size());
    for (const TorchArtifact* artifact : batch) {
      add_text(artifact->key);
      add_bytes(artifact->content.view());
    }
  }
  const std::uint32_t crc = crc32_of(std::string_view(blob).substr(blob_crc_size));
  blob.replace(0, blob_crc_size, to_big_endian(crc, blob_crc_size));
  return blob;
}

}  // namespace preheat
