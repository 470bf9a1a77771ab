#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/serialization/nvp.hpp>

namespace preheat {

/// An immutable, reference-counted view of heap or mapped memory.
///
/// Copies share the memory, which lives as long as any of them: a hit stays valid after its entry
/// is evicted. A hit from a disk cache or a bundle is aligned to `alignment`.
class Bytes {
 public:
  static constexpr std::size_t alignment = 64;

  Bytes() = default;

  /// Views memory that `owner` keeps alive and unchanged.
  Bytes(std::string_view view, std::shared_ptr<const void> owner)
      : view_(view), owner_(std::move(owner)) {}

  /// Takes over a string, with no copy if it is moved in.
  Bytes(std::string text) : Bytes(adopt(std::move(text))) {}

  /// Takes over a vector of any kind of byte, with no copy if it is moved in.
  template <class Byte>
    requires(sizeof(Byte) == 1)
  Bytes(std::vector<Byte> bytes) : Bytes(adopt(std::move(bytes))) {}

  /// Makes `size` aligned bytes, which `fill(std::span<char>)` must write.
  template <class Fill>
  static Bytes create(std::size_t size, Fill&& fill) {
    std::size_t room = size + alignment;
    std::shared_ptr<char[]> owner = std::make_unique_for_overwrite<char[]>(room);
    void* start = owner.get();
    const std::span<char> memory(static_cast<char*>(std::align(alignment, size, start, room)),
                                 size);
    std::forward<Fill>(fill)(memory);
    return Bytes({memory.data(), size}, std::move(owner));
  }

  static Bytes copy_of(std::string_view text) {
    return create(text.size(), [&](std::span<char> out) { text.copy(out.data(), out.size()); });
  }
  static Bytes copy_of(const void* data, std::size_t size) {
    return copy_of({static_cast<const char*>(data), size});
  }

  const char* data() const noexcept { return view_.data(); }
  std::size_t size() const noexcept { return view_.size(); }
  bool empty() const noexcept { return view_.empty(); }
  std::string_view view() const noexcept { return view_; }

  /// A part that shares this memory. The bounds work as in `std::string_view::substr`.
  Bytes slice(std::size_t offset, std::size_t size = std::string_view::npos) const {
    return {view_.substr(offset, size), owner_};
  }

  friend bool operator==(const Bytes& a, const Bytes& b) noexcept { return a.view_ == b.view_; }

  /// For Boost's own archives. Ours know `Bytes`, and make no copy.
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    std::string text(view_);
    archive& boost::make_nvp("bytes", text);
    if constexpr (Archive::is_loading::value) *this = std::move(text);
  }

 private:
  template <class Container>
  static Bytes adopt(Container container) {
    auto owner = std::make_shared<const Container>(std::move(container));
    const std::string_view view(reinterpret_cast<const char*>(owner->data()), owner->size());
    return {view, std::move(owner)};
  }

  std::string_view view_ = "";  // NOLINT(readability-redundant-string-init): never a null pointer
  std::shared_ptr<const void> owner_;
};

}  // namespace preheat
