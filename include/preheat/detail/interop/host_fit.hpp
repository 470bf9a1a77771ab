#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/interop/contents.hpp>

namespace preheat::detail {

/// Decides which of a bundle's units a host may use. It asks the CUDA driver for the GPU only if a
/// unit depends on that.
class HostFit {
 public:
  explicit HostFit(const HostClass& here) : here_(HostClass::of(here.host, here.variables)) {}

  /// The class under which this host files a unit; nothing if the unit serves any host.
  std::optional<HostClass> class_for(Reach reach) const;

  bool accepts(const HostClass& there) const;

  /// The ids of the classes whose units this host may use, `any` among them.
  std::set<std::string> class_ids_in(const Contents& contents) const;

  /// The units that serve this host. Of two versions of one, the better comes later.
  std::vector<const PackedUnit*> units_in(const Contents& contents) const;

  /// For each tool whose native code is all for other hosts, how this one differs from the nearest.
  std::map<std::string, std::string> gaps_in(const Contents& contents) const;

  /// How this host differs from that class, as in `this CPU lacks avx512f`.
  std::string gap_to(const HostClass& there) const;

 private:
  HostClass counterpart_of(const HostClass& there) const;

  HostClass here_;
};

inline void warn_of_other_hosts(std::string_view bundle, std::string_view gap) {
  warn("{} was made for another kind of host, so its native code is not used: {}", bundle, gap);
}

}  // namespace preheat::detail
