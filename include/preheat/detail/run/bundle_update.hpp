#pragma once

#include <functional>
#include <string>

#include <preheat/detail/interop/contents.hpp>

namespace preheat::detail {

/// Throws an `Error` if `update_bundle` could not replace the file, would drop its signature, or
/// would make a bundle that is not trusted.
void check_can_update(const std::string& path, const Trust& trust, const SaveOptions& options);

/// Lets `change` alter the contents of the latest bundle at `path`, or empty ones if there is none,
/// and replaces the bundle if it returns true.
///
/// Updates take turns, also between hosts whose file locks do not see each other, so none is lost.
/// If the file is replaced in some other way meanwhile, `change` is called again. Throws an
/// `Error`, and leaves the file alone, if it is unusable, or is signed and `options` has no signer.
void update_bundle(const std::string& path, const Trust& trust, const SaveOptions& options,
                   const std::function<bool(Contents&)>& change);

}  // namespace preheat::detail
