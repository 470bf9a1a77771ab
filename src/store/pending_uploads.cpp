#include <algorithm>
#include <random>
#include <tuple>

#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/machine.hpp>
#include <preheat/detail/core/record_file.hpp>
#include <preheat/detail/store/pending_uploads.hpp>

namespace preheat::detail {
namespace {

constexpr std::string_view upload_note_suffix = ".ph-upload";
constexpr std::chrono::minutes longest_upload_rest{10};
/// An older upload only fills a gap, since what the remote has by then is likely to be newer.
constexpr std::chrono::minutes longest_right_to_replace{10};

struct UploadNote {
  std::string type{};
  std::string key{};
  bool replaces = false;
  std::optional<Digest> made{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & type & key & replaces & made;
  }
};

/// What `step` gives, or `fallback` if the disk fails.
template <class Result, class Step>
Result despite_disk(Result fallback, Step step) try {
  return step();
} catch (const Error& error) {
  log(LogLevel::debug, "cannot keep track of uploads: {}", error.what());
  return fallback;
}

std::optional<File> open_note(const std::string& path) {
  return despite_disk(std::optional<File>(),
                      [&] { return File::open_if_present(path, File::Access::read_quietly); });
}

/// False once the note is removed, or is replaced by that of a later put.
bool is_in_place(const File& note) {
  return despite_disk(false, [&] {
    const auto there = status_of(note.path(), Links::refuse);
    return there && there->inode == note.status().inode;
  });
}

void remove_note(const File& note) {
  if (is_in_place(note)) despite_disk(false, [&] { return remove_file(note.path()); });
}

std::vector<std::string> notes_in(const std::string& folder) {
  auto names = despite_disk(std::vector<std::string>(), [&] { return list_folder(folder); });
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(upload_note_suffix); });
  return names;
}

}  // namespace

PendingUploads::PendingUploads(const std::string& cache_folder, std::string_view remote_identity)
    : folder_(join_path(cache_folder, "uploads." + sha256(remote_identity).hex().substr(0, 16))) {}

std::string PendingUploads::path_of(const Upload& upload) const {
  return fmt::format("{}/{}-{}{}", folder_, upload.type, upload.key.digest().hex().substr(0, 32),
                     upload_note_suffix);
}

void PendingUploads::add(const Upload& upload) const {
  despite_disk(false, [&] {
    if (!exists(folder_)) make_folders(folder_, own_folder_permissions);
    write_record(path_of(upload), UploadNote{upload.type.to_string(), upload.key.text(),
                                             upload.replaces, upload.made});
    return true;
  });
}

bool PendingUploads::finish(const Upload& upload, const Send& send) const {
  const auto note = open_note(path_of(upload));
  // The upload goes ahead even if another process holds the lock, since that one may fail.
  if (note) try_flock(*note, Sharing::alone);
  const bool is_sent = send(upload);
  if (is_sent && note) remove_note(*note);
  return is_sent;
}

bool PendingUploads::are_due() const {
  const auto mark = despite_disk(std::optional<FileStatus>(),
                                 [&] { return status_of(rest_mark(), Links::refuse); });
  const Time now = std::chrono::system_clock::now();
  const bool rests = mark && mark->modified > now && mark->modified <= now + longest_upload_rest;
  return !rests && !notes_in(folder_).empty();
}

bool PendingUploads::retry(const Send& send, std::chrono::milliseconds time_limit) const {
  using Clock = std::chrono::steady_clock;
  std::vector<std::string> names = notes_in(folder_);
  // In a fixed order, an upload that always fails would hold up those behind it for ever.
  std::ranges::shuffle(names, std::minstd_rand(std::random_device()()));
  const auto began = Clock::now();
  for (const std::string& name : names) {
    const auto start = Clock::now();
    if (&name != names.data() && start - began > time_limit) return false;
    const auto note = open_note(join_path(folder_, name));
    if (!note || !try_flock(*note, Sharing::alone) || !is_in_place(*note)) continue;
    const auto noted = read_record<UploadNote>(note->path());
    const bool is_valid = noted && ArtifactType::is_valid(noted->type);
    const bool is_recent = despite_disk(false, [&] {
      return note->status().modified + longest_right_to_replace > std::chrono::system_clock::now();
    });
    if (!is_valid ||
        send({ArtifactType(noted->type), noted->key, noted->replaces && is_recent, noted->made})) {
      remove_note(*note);
      continue;
    }
    // Otherwise each short command would wait anew for a server that hangs.
    const Clock::duration wasted = Clock::now() - start;
    if (wasted > std::chrono::milliseconds(500)) {
      const auto rest = std::min<Clock::duration>(10 * wasted, longest_upload_rest);
      touch_or_create(rest_mark(), std::chrono::system_clock::now() + rest);
    }
    return false;
  }
  return true;
}

}  // namespace preheat::detail
