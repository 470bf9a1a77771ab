#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <preheat/detail/core/archive/base.hpp>

namespace preheat {

/// A Boost saving archive whose bytes are the same on every machine and version of Boost.
/// docs/formats/archive.md has the encoding.
class OutArchive : public detail::ArchiveBase<OutArchive, true> {
 public:
  template <class T>
  OutArchive& operator<<(const T& value) {
    save(value);
    return *this;
  }

  void save_binary(const void* data, std::size_t size) {
    bytes_.append(static_cast<const char*>(data), size);
  }

  std::size_t size() const noexcept { return bytes_.size(); }
  std::string take() && { return std::move(bytes_); }

 private:
  template <class T>
  void save(const T& value) {
    using namespace detail;
    if constexpr (Number<T>) {
      bytes_ += bytes_of(value);
    } else if constexpr (std::is_enum_v<T>) {
      save(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (is_instance<T, boost::serialization::nvp>) {
      save(value.const_value());
    } else if constexpr (is_instance<T, std::chrono::duration>) {
      save(value.count());
    } else if constexpr (Text<T>) {
      save_range(std::span(text_of(value)));
    } else if constexpr (is_container<T> || is_array<T>) {
      save_range(value);
    } else if constexpr (Tuple<T>) {
      std::apply([this](const auto&... parts) { (this->save(parts), ...); }, value);
    } else if constexpr (is_instance<T, std::optional>) {
      save(value.has_value());
      if (value) save(*value);
    } else if constexpr (is_instance<T, std::variant>) {
      save(static_cast<std::uint32_t>(value.index()));
      std::visit([this](const auto& held) { this->save(held); }, value);
    } else if constexpr (!std::same_as<T, std::monostate>) {
      save(version_of<T>);
      serialize_class(const_cast<T&>(value), version_of<T>);
    }
  }

  template <class T>
  void save_range(const T& range) {
    if constexpr (!detail::is_array<T>) save(std::uint64_t{range.size()});
    if constexpr (detail::ByteRange<T>) {
      bytes_ += detail::view_of(range);
    } else if constexpr (detail::Unordered<T>) {
      std::vector<std::string> items;
      items.reserve(range.size());
      for (const auto& item : range) items.push_back(std::move(nested() << item).take());
      std::ranges::sort(items);
      for (const auto& item : items) bytes_ += item;
    } else {
      for (const auto& item : range) save(item);
    }
  }

  std::string bytes_;
};

/// The values, one after another, in the encoding of `OutArchive`.
template <class... T>
std::string encode(const T&... values) {
  OutArchive archive;
  (archive << ... << values);
  return std::move(archive).take();
}

}  // namespace preheat
