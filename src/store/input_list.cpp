#include <algorithm>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>
#include <preheat/detail/store/input_list.hpp>

namespace preheat::detail {
namespace {

/// Looks at paths in sorted order. Most places where a header could appear lie in folders that do
/// not exist, and one look at such a folder answers for all of them.
class PathProber {
 public:
  explicit PathProber(FileDigests& digests) : digests_(digests) {}

  FileState state_of(std::string_view path) {
    if (!absent_folder_.empty() && path.starts_with(absent_folder_)) return std::nullopt;
    FileState state = digests_.of(std::string(path));
    if (!state) find_absent_folder(path);
    return state;
  }

 private:
  void find_absent_folder(std::string_view path) {
    for (std::size_t end = 0; (end = path.find('/', end + 1)) != std::string_view::npos;) {
      const std::string_view folder = path.substr(0, end + 1);
      if (present_folder_.starts_with(folder)) continue;
      const bool is_present = status_of(std::string(folder), Links::follow).has_value();
      (is_present ? present_folder_ : absent_folder_) = folder;
      if (!is_present) return;
    }
  }

  FileDigests& digests_;
  std::string present_folder_;
  std::string absent_folder_;
};

bool lies_under(std::string_view path, std::string_view folder) {
  return !folder.empty() && path.starts_with(folder) && path.substr(folder.size()).starts_with('/');
}

/// Each absolute path under the origin may mean that very file, or its twin in this checkout.
/// Nothing tells which, so where both folders exist they must agree.
void follow_checkout(const InputList& list, std::vector<FileState>& now, FileDigests& digests) {
  std::vector<FileState> twins = now;
  bool is_checkout = false;
  PathProber prober(digests);
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (!lies_under(list.paths[i].view(), list.origin)) continue;
    twins[i] = prober.state_of(fmt::format(".{}", list.paths[i].view().substr(list.origin.size())));
    is_checkout |= twins[i].has_value();
  }
  if (!is_checkout) return;
  const bool has_origin = status_of(list.origin, Links::follow).has_value();
  for (std::size_t i = 0; i < now.size(); ++i) {
    if (!has_origin || now[i] == twins[i]) continue;
    throw Error(ErrorCode::io, "{} differs from its twin under this folder",
                quote_if_needed(list.paths[i].view()));
  }
  now = std::move(twins);
}

InputList read_input_list(InArchive& archive) {
  auto list = archive.read<InputList>();
  if (list.paths.size() == list.states.size()) return list;
  throw Error(ErrorCode::damaged, "the list of inputs is damaged");
}

}  // namespace

std::vector<FileState> InputList::observe(FileDigests& digests) const {
  std::vector<FileState> now;
  now.reserve(paths.size());
  PathProber prober(digests);
  for (const Bytes& path : paths) now.push_back(prober.state_of(path.view()));
  if (!origin.empty() && working_folder() != origin) {
    follow_checkout(*this, now, digests);
  }
  return now;
}

std::string InputList::change_to(const std::vector<FileState>& now) const {
  const auto [then, found] = std::ranges::mismatch(states, now);
  if (then == states.end()) return "";
  const std::string path = quote_if_needed(paths.at(then - states.begin()).view());
  if (!*then) return path + " has appeared";
  return path + (*found ? " has changed" : " is gone");
}

Key InputList::variant_key(const Key& key, const std::vector<FileState>& found) const {
  HashingArchive archive;
  archive << key.text() << found;
  for (const KeyField& field : key.fields()) archive << field.name << field.digest;
  for (const Bytes& each : paths) {
    const std::string_view path = each.view();
    archive << (lies_under(path, origin) ? path.substr(origin.size() + 1) : path);
  }
  constexpr std::size_t longest_subject = 1024;
  return {fmt::format("{}-{}", key.subject().substr(0, longest_subject), archive.finish().hex()),
          key.fields()};
}

Key with_input_lists(const Key& key, const std::vector<InputList>& lists) {
  OutArchive archive;
  for (const InputList& list : lists) archive << list;
  return key.with_inputs(std::move(archive).take());
}

InputList own_input_list(const Key& key) {
  InArchive archive(Bytes(key.inputs(), nullptr));
  return read_input_list(archive);
}

std::vector<InputList> all_input_lists(const Key& key) {
  InArchive archive(Bytes(key.inputs(), nullptr));
  std::vector<InputList> lists;
  while (archive.remaining() > 0) lists.push_back(read_input_list(archive));
  return lists;
}

std::string stale_input_of(const Key& key, FileDigests& digests) try {
  if (key.inputs().empty()) return "";
  const InputList list = own_input_list(key);
  return list.change_to(list.observe(digests));
} catch (const Error& error) {
  return error.what();
}

}  // namespace preheat::detail
