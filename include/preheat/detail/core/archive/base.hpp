#pragma once

#include <cstdint>
#include <type_traits>

#include <boost/mpl/bool.hpp>
#include <boost/serialization/serialization.hpp>
#include <boost/serialization/split_member.hpp>
#include <boost/serialization/version.hpp>

#include <preheat/core/error.hpp>
#include <preheat/core/limits.hpp>
#include <preheat/detail/core/archive/kinds.hpp>

namespace preheat::detail {

/// What Boost's Archive concept asks for, and the three archives share.
template <class Archive, bool Saving>
class ArchiveBase {
 public:
  using is_saving = boost::mpl::bool_<Saving>;
  using is_loading = boost::mpl::bool_<!Saving>;

  template <class T>
  Archive& operator&(T&& value) {
    auto& self = static_cast<Archive&>(*this);
    if constexpr (Saving) {
      return self << std::forward<T>(value);
    } else {
      return self >> std::forward<T>(value);
    }
  }

  // These serve the tracking of pointers, which our archives refuse.
  template <class T>
  void register_type(const T* /*type*/ = nullptr) {}
  void reset_object_address(const void* /*to*/, const void* /*from*/) {}
  void delete_created_pointers() {}

  /// Fixed, so that nothing in an archive depends on the version of Boost that wrote it.
  static constexpr std::uint16_t get_library_version() { return 18; }

 protected:
  template <class T>
  static constexpr std::uint32_t version_of = boost::serialization::version<T>::value;

  /// Runs a class's `serialize`. Only classes can nest without end, so the depth is counted here.
  template <class T>
  void serialize_class(T& object, std::uint32_t version) {
    static_assert(std::is_class_v<T>,
                  "an archive takes no pointer, union or long double: pass the value itself");
    if (++depth_ > limits::nesting) {
      throw Error(ErrorCode::limit_exceeded, "a value is nested more than {} deep",
                  limits::nesting);
    }
    boost::serialization::serialize_adl(static_cast<Archive&>(*this), object, version);
    --depth_;
  }

  /// An archive for a part of the value at hand.
  Archive nested() const {
    Archive archive;
    archive.depth_ = depth_;
    return archive;
  }

 private:
  friend Archive;
  ArchiveBase() = default;

  int depth_ = 0;
};

}  // namespace preheat::detail
