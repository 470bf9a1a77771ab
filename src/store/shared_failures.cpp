#include <mutex>
#include <tuple>

#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/seal.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/store/shared_failures.hpp>

namespace preheat::detail {
namespace {

constexpr std::string_view failure_magic = "preheatF";
constexpr std::size_t longest_failure_message = 256 << 10;

}  // namespace

void SharedFailures::publish(ArtifactType type, Failure failure) {
  const std::size_t slot = slot_of(failure.key);
  failure.message.resize(std::min(failure.message.size(), longest_failure_message));
  std::optional<std::pair<ArtifactType, Failure>> unwritten({type, failure});
  try {
    if (folder_) {
      const TypeFolder folder = folder_->of(type);
      make_folders(folder.path(), own_folder_permissions);
      StagedFile staged(folder.path(), own_file_permissions);
      staged.file().write(seal(failure_magic, encode(failure.key.record(), failure.message,
                                                     failure.folder, failure.time)));
      staged.commit(folder.failure(slot));
      unwritten.reset();
    }
  } catch (const Error& error) {
    log(LogLevel::debug, "cannot tell other processes of a failure: {}", error.what());
  }
  const std::scoped_lock lock(mutex_);
  unwritten_.at(slot).swap(unwritten);
}

std::optional<SharedFailures::Failure> SharedFailures::last(ArtifactType type, const Key& key) try {
  {
    const std::scoped_lock lock(mutex_);
    const auto& held = unwritten_.at(slot_of(key));
    if (held && held->first == type && held->second.key == key) return held->second;
  }
  if (!folder_) return std::nullopt;
  const auto file =
      File::open_if_present(folder_->of(type).failure(slot_of(key)), File::Access::read_quietly);
  const Bytes sealed = file ? file->contents() : Bytes();
  const auto body = unseal(failure_magic, sealed.view());
  if (!body) return std::nullopt;
  auto [record, message, folder, time] =
      decode<std::tuple<std::string, std::string, std::string, std::chrono::nanoseconds>>(
          Bytes(*body, nullptr));
  Failure failure{Key::from_record(record), std::move(message), std::move(folder), time};
  return failure.key == key ? std::optional(std::move(failure)) : std::nullopt;
} catch (const Error& error) {
  log(LogLevel::debug, "{}", error.what());
  return std::nullopt;
}

void SharedFailures::clear(const TypeFolder& folder) {
  for (std::size_t slot = 0; slot < slot_count; ++slot) remove_file(folder.failure(slot));
}

}  // namespace preheat::detail
