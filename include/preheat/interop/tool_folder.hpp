#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <preheat/core/file.hpp>
#include <preheat/core/folder.hpp>
#include <preheat/core/log.hpp>
#include <preheat/interop/file_names.hpp>
#include <preheat/interop/packed.hpp>
#include <preheat/interop/secrets.hpp>
#include <preheat/interop/shared_object.hpp>
#include <preheat/interop/triton_group.hpp>

namespace preheat::detail {

struct ToolFile {
  std::string path{};  ///< Within the folder.
  std::uint64_t size = 0;
  bool executable = false;
  bool depends_on_host = false;
};

/// The files in a tool's cache folder that are worth carrying, and which hosts they serve.
///
/// If the folder holds Inductor's files or a shared object, then any file may lead to native code,
/// so all depend on the host. Triton's kernels are the exception: their keys name their GPU.
class ToolFolder {
 public:
  /// Lists the folder. Links are not followed.
  explicit ToolFolder(std::string root) : root_(std::move(root)) {
    list("");
    has_inductor_files_ = std::ranges::any_of(files_, is_inductor_file, &ToolFile::path);
    mark_host_dependence();
    if (!left_out_.empty()) {
      warn("left out what is not a whole, regular file: {} of the items in {}, such as {}",
           format_count(left_out_.size()), root_, quote(left_out_.front()));
    }
  }

  const std::vector<ToolFile>& files() const noexcept { return files_; }

  /// The file's content as a bundle holds it, with no trace of where the folder is. Nothing if the
  /// file is gone.
  std::optional<Bytes> read(const ToolFile& file) const {
    const auto opened = File::open_if_present(place_of(file.path), File::Access::read_quietly);
    if (!opened) return std::nullopt;
    const Bytes content = opened->contents();
    return is_triton_group(file.path) ? relocate_triton_group(content, "") : content;
  }

  /// Some of `files()` as a bundle's items, with a record of the class if any is filed under it.
  /// With no class, all serve any host. `setup` is called only if Inductor's files need it.
  ///
  /// The items refer to this object. Reading one throws if it holds a secret.
  std::vector<BundleItem> items(const std::vector<const ToolFile*>& some,
                                const std::optional<HostClass>& host_class,
                                const std::function<InductorSetup()>& setup) const {
    const std::string class_id = host_class ? host_class->id() : "";
    std::vector<BundleItem> result;
    bool uses_class = false;
    for (const ToolFile* file : some) {
      const bool is_bound = host_class && file->depends_on_host;
      result.push_back(item(*file, is_bound ? class_id : any_host_id));
      uses_class |= is_bound;
    }
    if (uses_class) {
      result.push_back(host_item(*host_class, has_inductor_files_ ? setup() : InductorSetup()));
    }
    return result;
  }

 private:
  BundleItem item(const ToolFile& file, std::string_view class_id) const {
    const Key key = PackedKey{class_id, file.path}.text();
    const auto read_entry = [this, &file, key]() -> std::optional<Entry> {
      const auto content = read(file);
      if (!content) return std::nullopt;
      secrets_.check(file.path, content->view());
      const std::string_view mark = file.executable ? executable_mark : "";
      return Entry{.key = key, .content = *content, .metadata = Bytes(mark, nullptr)};
    };
    return {.type = packed_file_type, .key = key, .size = file.size, .read = read_entry};
  }

  std::string place_of(std::string_view path) const { return fmt::format("{}/{}", root_, path); }

  void list(const std::string& prefix) {
    using enum FileStatus::Kind;
    for (const std::string& name : list_folder(place_of(prefix))) {
      const std::string path = prefix + name;
      const auto status = status_of(place_of(path), Links::refuse);
      if (!status) continue;
      if (status->kind == folder ? is_scratch_folder(name) : is_scratch_file(name)) continue;
      if (status->kind == folder) {
        list(path + "/");
      } else if (status->kind == file) {
        files_.push_back({path, status->size, (status->permissions & 0100) != 0});
      } else {
        left_out_.push_back(path);
      }
    }
  }

  void mark_host_dependence() {
    std::set<std::string> kernel_folders;
    for (const ToolFile& file : files_) {
      if (is_triton_group(file.path) || file.path.starts_with("triton/")) {
        kernel_folders.insert(parent_of(file.path));
      }
    }

    std::set<std::string> native_folders;
    std::erase_if(files_, [&](const ToolFile& file) {
      // Triton names its files by their kind, so most need not be opened.
      const std::string folder = parent_of(file.path);
      if (kernel_folders.contains(folder) && !is_named_as_shared_object(file.path)) return false;
      const SharedObject kind = examine_shared_object(place_of(file.path));
      if (kind != SharedObject::no) native_folders.insert(folder);
      if (kind == SharedObject::cut_short) left_out_.push_back(file.path);
      return kind == SharedObject::cut_short;
    });

    if (!has_inductor_files_ && native_folders.empty()) return;
    for (ToolFile& file : files_) {
      const std::string folder = parent_of(file.path);
      file.depends_on_host = !kernel_folders.contains(folder) || native_folders.contains(folder);
    }
  }

  std::string root_;
  std::vector<ToolFile> files_;
  std::vector<std::string> left_out_;
  bool has_inductor_files_ = false;
  SecretGuard secrets_;
};

}  // namespace preheat::detail
