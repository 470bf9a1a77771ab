#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include <preheat/detail/bundle/opening.hpp>
#include <preheat/detail/core/folder.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/staged_file.hpp>
#include <preheat/detail/core/url_text.hpp>
#include <preheat/detail/run/bundle_update.hpp>
#include <preheat/detail/run/source.hpp>
#include <preheat/detail/run/update_turn.hpp>

#include "../core/system_call.hpp"

namespace preheat::detail {
namespace {

void keep_signed(const Bundle& bundle, const SaveOptions& options) {
  if (!bundle.signer() || options.signer) return;
  throw Error(ErrorCode::invalid_argument,
              "{} is signed, and a change would drop the signature; give a key to sign with",
              bundle.name());
}

std::optional<std::string> distrust_of(const std::string& path, const Trust& trust,
                                       const SaveOptions& options) {
  if (options.signer ? trust.allows(options.signer->public_key()) : !trust.demands_signature()) {
    return std::nullopt;
  }
  return fmt::format("no trusted key signs {}, so the next run would refuse it", shown_name(path));
}

void check_can_replace(const std::string& target) {
  make_folders(parent_of(target));
  const StagedFile trial(parent_of(target));
  struct statx file{};
  if (statx(AT_FDCWD, target.c_str(), 0, STATX_UID, &file) != 0) return;
  if ((file.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0) {
    throw Error(ErrorCode::io,
                "{} is mounted by itself, and so cannot be replaced; mount its folder", target);
  }
  const FileStatus folder = *status_of(parent_of(target), Links::follow);
  const bool is_guarded = (folder.permissions & S_ISVTX) != 0 && !folder.is_mine() &&
                          geteuid() != 0 && geteuid() != file.stx_uid;
  if (is_guarded || (file.stx_attributes & (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND)) != 0) {
    errno = EPERM;
    throw_errno("replace", target);
  }
}

/// Tells one state of a file from another.
std::string first_bytes_of(const std::string& path) {
  const auto file = File::open_if_present(path, File::Access::read);
  return file ? std::string(file->read_at(0, BundleHeader::size).view()) : "";
}

void update_at_url(const std::string& url, const Trust& trust, const SaveOptions& options,
                   const std::function<bool(Contents&)>& change) {
  bool is_changed = false;
  BundleAtUrl(url, options.url)
      .update(trust_for_update(trust, options.signer), [&](const Bundle* bundle, const File& file) {
        Contents contents = bundle ? read_contents(*bundle) : Contents();
        is_changed = change(contents);
        if (is_changed && bundle) keep_signed(*bundle, options);
        if (is_changed) write_contents(file, contents, options);
        return is_changed;
      });
  if (const auto doubt = distrust_of(url, trust, options); doubt && is_changed) warn("{}", *doubt);
}

/// Returns false if the file changed in the meantime.
bool try_update(const std::string& path, const Trust& trust, const SaveOptions& options,
                const std::function<bool(Contents&)>& change) {
  const std::string target = resolve_output(path);
  const UpdateTurn turn(target, options.progress);
  forget_cached_name(target);
  const std::string before = first_bytes_of(target);
  Contents contents = is_absent(target) ? Contents() : read_contents(Bundle(path, trust));
  if (!change(contents)) return true;
  if (contents.bundle) keep_signed(*contents.bundle, options);

  OutputFile output(target);
  write_contents(output.file(), contents, options);
  if (system_call("fsync", [&] { return fsync(output.file().descriptor()); }) != 0 &&
      errno != EINVAL) {
    throw_errno("write", target);
  }
  if (!turn.is_still_ours() || first_bytes_of(target) != before) return false;
  output.commit();
  if (const auto doubt = distrust_of(path, trust, options)) warn("{}", *doubt);
  return true;
}

/// A bundle that is being copied over reads as damaged, and another host's may be stale here.
bool may_pass(const Error& error) {
  return error.code() == ErrorCode::truncated || error.code() == ErrorCode::damaged ||
         error.code() == ErrorCode::not_found || error.code() == ErrorCode::io;
}

}  // namespace

void check_can_update(const std::string& path, const Trust& trust, const SaveOptions& options) {
  is_url(path) ? BundleAtUrl(path, options.url).check_can_write()
               : check_can_replace(resolve_output(path));
  const Trust of_base = is_url(path) ? trust_for_update(trust, options.signer) : trust;
  if (!is_absent(path)) keep_signed(Bundle(path, of_base, options.url), options);
  if (const auto doubt = distrust_of(path, trust, options))
    throw Error(ErrorCode::untrusted, "{}", *doubt);
}

void update_bundle(const std::string& path, const Trust& trust, const SaveOptions& options,
                   const std::function<bool(Contents&)>& change) {
  if (!is_url(path)) check_can_replace(resolve_output(path));
  constexpr int most_tries = 6;
  for (int tries = 1; tries <= most_tries; ++tries) {
    try {
      if (is_url(path)) update_at_url(path, trust, options, change);
      if (is_url(path) || try_update(path, trust, options, change)) return;
    } catch (const Error& error) {
      // A server gets fewer tries, since each may take a whole timeout.
      if (tries == (is_url(path) ? most_tries / 2 : most_tries) || !may_pass(error)) throw;
      log(LogLevel::info, "{}; trying again", error.what());
      std::this_thread::sleep_for(std::chrono::milliseconds(50 << tries));
    }
  }
  throw Error(ErrorCode::io, "{} keeps being replaced", path);
}

}  // namespace preheat::detail
