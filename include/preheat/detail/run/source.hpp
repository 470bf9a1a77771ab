#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <preheat/detail/bundle/bundle_at_url.hpp>
#include <preheat/detail/interop/host_fit.hpp>

namespace preheat::detail {

/// What a bundle offers this host: enough to explain a miss without opening it again.
struct Offer {
  Checksum fingerprint{};
  FileTally files{};
  /// The tools that have units for this host.
  std::set<std::string> tools{};
  /// The tools with units that were made without the hook, though their keys need it.
  std::set<std::string> unvouched{};
  /// See `HostFit::gaps_in`.
  std::map<std::string, std::string> gaps{};
  /// Without their lists of units.
  std::vector<Environment> environments{};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & fingerprint & files.count & files.size & tools & unvouched & gaps & environments;
  }
};

/// The bundle that a run is served from. Only its header is read until more is asked for, so a
/// start on folders that are filled already costs the same for a bundle of any size.
///
/// Whatever is wrong with the bundle throws an `Error`.
class Source {
 public:
  /// One that serves nothing.
  explicit Source(const HostClass& here) : fit_(here) {}
  /// `name` is for messages.
  Source(std::string path, std::string name, Trust trust, const HostClass& here);

  /// Differs for any two bundles. All zeros for none.
  const Checksum& fingerprint() const noexcept { return fingerprint_; }
  /// Whether it came through a pipe, and so has no path that would name it again.
  bool is_piped() const noexcept { return is_piped_; }
  const HostFit& fit() const noexcept { return fit_; }

  const Contents& contents();
  /// The best version of each of the tool's units that serves this host, by name.
  std::map<std::string, const PackedUnit*> units_of(const Tool& tool);
  Offer offer();

 private:
  std::string path_;
  std::string name_;
  Trust trust_;
  HostFit fit_;
  Checksum fingerprint_;
  bool is_piped_ = false;
  std::optional<Contents> contents_;
};

}  // namespace preheat::detail
