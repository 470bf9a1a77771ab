#pragma once

#include <memory>
#include <string_view>

#include <preheat/artifact_manager.hpp>
#include <preheat/core/api.hpp>

/// Stores on servers. Link `preheat::remote`; docs/deployment.md describes the URLs.
namespace preheat::remote {

/// The store at a `redis://`, `rediss://`, `s3://`, `http://` or `https://` URL. It connects on
/// first use. It trusts and signs with the keys that `config` or the environment names.
///
/// Throws an `Error` if the URL, or a setting that it needs, is malformed or missing. No message
/// repeats a password, token or key.
PREHEAT_API std::shared_ptr<Store> open(std::string_view url, const Config& config = {});

/// Lets every call that takes a bundle's path take a URL too. A program that calls `open` or
/// `attach` anywhere has this from its start.
PREHEAT_API void enable_bundle_urls() noexcept;

/// Gives the manager the remote tier that `PREHEAT_REMOTE` or its `Config` names, if any. Where
/// `open` would throw it warns and attaches nothing, unless the `Config` is `strict`.
PREHEAT_API void attach(ArtifactManager& manager = ArtifactManager::global());

}  // namespace preheat::remote
