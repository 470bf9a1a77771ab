#pragma once

// preheat's C API, for C99, C++17 and other languages. docs/c-api.md introduces it.
//
// A call that can fail returns a status, and `preheat_last_error` has the message. No exception
// leaves a call. As in C++, a cache's own troubles are a miss and a warning, and no failure.
// Managers, keys and bytes are safe from many threads; builders and claims serve one at a time.
// Each `_free` takes null.

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C
#include <stddef.h>
#include <stdint.h>

#include <preheat/core/api.hpp>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum preheat_status {
  PREHEAT_OK = 0,
  // These stand for those of `preheat::ErrorCode`.
  PREHEAT_INVALID_ARGUMENT = 1,
  PREHEAT_LIMIT_EXCEEDED = 2,
  PREHEAT_NOT_FOUND = 3,
  PREHEAT_IO = 4,
  PREHEAT_WRONG_FORMAT = 5,
  PREHEAT_TRUNCATED = 6,
  PREHEAT_DAMAGED = 7,
  PREHEAT_UNSUPPORTED_VERSION = 8,
  PREHEAT_UNTRUSTED = 9,
  PREHEAT_OUT_OF_MEMORY = 100,
  PREHEAT_OTHER_ERROR = 101
} preheat_status;

/// The message of this thread's last failure. It is valid until the next one.
PREHEAT_API const char* preheat_last_error(void);

/// Writes to preheat's log, as a warning.
PREHEAT_API void preheat_warn(const char* message);

// Bytes: a view of a hit where it lies, with no copy. It outlives its entry and its manager.

typedef struct preheat_bytes preheat_bytes;

PREHEAT_API const char* preheat_bytes_data(const preheat_bytes* bytes);
PREHEAT_API size_t preheat_bytes_size(const preheat_bytes* bytes);
PREHEAT_API void preheat_bytes_free(preheat_bytes* bytes);

// Keys. The same fields give the same text as `preheat::KeyBuilder` does.

typedef struct preheat_key preheat_key;
typedef struct preheat_key_builder preheat_key_builder;

/// The `add` calls report no failure. The builder keeps the first, and `preheat_key_build` returns
/// it, so that no key can lack a field.
PREHEAT_API preheat_key_builder* preheat_key_builder_new(const char* subject);
PREHEAT_API void preheat_key_builder_free(preheat_key_builder* builder);

/// Only a digest of these two is stored.
PREHEAT_API void preheat_key_add_bytes(preheat_key_builder* builder, const char* name,
                                       const void* data, size_t size);
PREHEAT_API void preheat_key_add_file(preheat_key_builder* builder, const char* name,
                                      const char* path);
/// These are also stored as text, to explain a miss.
PREHEAT_API void preheat_key_add_shown(preheat_key_builder* builder, const char* name,
                                       const char* text);
PREHEAT_API void preheat_key_add_int(preheat_key_builder* builder, const char* name, int64_t value);
PREHEAT_API void preheat_key_add_double(preheat_key_builder* builder, const char* name,
                                        double value);
PREHEAT_API void preheat_key_add_bool(preheat_key_builder* builder, const char* name, int value);
/// `Host::current()` and `Device::current()`.
PREHEAT_API void preheat_key_add_host(preheat_key_builder* builder, const char* name);
PREHEAT_API void preheat_key_add_device(preheat_key_builder* builder, const char* name);
/// The build of the loaded library or program that `address` points into.
PREHEAT_API void preheat_key_add_library(preheat_key_builder* builder, const char* name,
                                         const void* address);

PREHEAT_API preheat_status preheat_key_build(const preheat_key_builder* builder, preheat_key** key);
PREHEAT_API preheat_status preheat_key_from_text(const char* text, size_t size, preheat_key** key);
/// Ends with a NUL, and is valid while the key is. `size` may be null.
PREHEAT_API const char* preheat_key_text(const preheat_key* key, size_t* size);
PREHEAT_API void preheat_key_free(preheat_key* key);

// Managers. Wherever a call takes one, null stands for the process-wide manager.

typedef struct preheat_manager preheat_manager;

/// A member that is zero comes from its environment variable, or else is the default.
typedef struct preheat_config {
  const char* dir;
  uint64_t max_size;
  const char* remote;
} preheat_config;

/// `config` may be null.
PREHEAT_API preheat_status preheat_manager_new(const preheat_config* config,
                                               preheat_manager** manager);
/// Free its claims first.
PREHEAT_API void preheat_manager_free(preheat_manager* manager);

/// `type` is `inductor`, `autotune`, `aot`, `pgo`, `engine`, or your own. A miss gives null.
PREHEAT_API preheat_status preheat_get(preheat_manager* manager, const char* type,
                                       const preheat_key* key, preheat_bytes** content);
/// `is_stored` may be null.
PREHEAT_API preheat_status preheat_put(preheat_manager* manager, const char* type,
                                       const preheat_key* key, const void* data, size_t size,
                                       int* is_stored);
/// Says in one line why the key is, or is not, cached.
PREHEAT_API preheat_status preheat_explain(preheat_manager* manager, const char* type,
                                           const preheat_key* key, preheat_bytes** text);

// Claims, as `preheat::Claim` describes them.

typedef struct preheat_claim preheat_claim;

typedef enum preheat_claim_status {
  PREHEAT_CLAIM_HIT,
  PREHEAT_CLAIM_GRANTED,
  PREHEAT_CLAIM_BUSY,
  PREHEAT_CLAIM_CANCELLED,
  PREHEAT_CLAIM_FAILED
} preheat_claim_status;

typedef enum preheat_tier {
  PREHEAT_TIER_NONE = -1,
  PREHEAT_TIER_LOCAL,
  PREHEAT_TIER_BUNDLES,
  PREHEAT_TIER_REMOTE
} preheat_tier;

#define PREHEAT_NEVER_WAIT (-1)

/// All zeros are the defaults.
typedef struct preheat_claim_options {
  /// The longest wait, or `PREHEAT_NEVER_WAIT`. 0 stands for `PREHEAT_COMPILE_WAIT`.
  int64_t wait_ms;
  /// Set it if the compile reports its files.
  int tracks_inputs;
  /// Asked again and again during a wait. Nonzero ends the wait.
  int (*is_cancelled)(void* context);
  /// Nonzero takes a hit. It may also be asked during a commit.
  int (*accept)(void* context, const char* data, size_t size);
  void* context;
} preheat_claim_options;

/// `options` may be null.
PREHEAT_API preheat_status preheat_claim_new(preheat_manager* manager, const char* type,
                                             const preheat_key* key,
                                             const preheat_claim_options* options,
                                             preheat_claim** claim);
/// Without a commit, this lets a waiter take over.
PREHEAT_API void preheat_claim_free(preheat_claim* claim);

PREHEAT_API preheat_claim_status preheat_claim_status_of(const preheat_claim* claim);
PREHEAT_API preheat_tier preheat_claim_tier(const preheat_claim* claim);
PREHEAT_API int64_t preheat_claim_waited_ns(const preheat_claim* claim);
/// The message of `PREHEAT_CLAIM_FAILED`. It is valid while the claim is.
PREHEAT_API const char* preheat_claim_failure(const preheat_claim* claim);
/// The hit or, after a commit, the content to use. Otherwise it gives null.
PREHEAT_API preheat_status preheat_claim_content(const preheat_claim* claim,
                                                 preheat_bytes** content);

// As the calls of `preheat::Inputs`. After a failure of one, a commit stores nothing.
PREHEAT_API preheat_status preheat_claim_add_file(preheat_claim* claim, const char* path);
PREHEAT_API preheat_status preheat_claim_add_lookup(preheat_claim* claim, const char* path);
PREHEAT_API preheat_status preheat_claim_add_depfile(preheat_claim* claim, const char* path,
                                                     const char* const* folders,
                                                     size_t folder_count);

PREHEAT_API preheat_status preheat_claim_commit(preheat_claim* claim, const void* data,
                                                size_t size);
PREHEAT_API preheat_status preheat_claim_fail(preheat_claim* claim, const char* message);

// Bundles. `artifacts` gets their number, and may be null.

PREHEAT_API preheat_status preheat_save(preheat_manager* manager, const char* path,
                                        uint64_t* artifacts);
PREHEAT_API preheat_status preheat_load(preheat_manager* manager, const char* path,
                                        uint64_t* artifacts);
PREHEAT_API preheat_status preheat_mount(preheat_manager* manager, const char* path,
                                         uint64_t* artifacts);

// Counts, over all processes that have used the cache folder.

typedef struct preheat_counts {
  uint64_t hits;
  uint64_t misses;
  uint64_t errors;
  int64_t time_saved_ns;
} preheat_counts;

typedef struct preheat_stats {
  uint64_t entries;
  uint64_t size;
  uint64_t limit;
  preheat_counts total;
  preheat_counts tiers[3];  ///< By `preheat_tier`.
} preheat_stats;

PREHEAT_API preheat_status preheat_stats_of(preheat_manager* manager, const char* type,
                                            preheat_stats* stats);

// The remote tier.

/// Gives the manager the remote that its settings name, if any. Only this call needs the library
/// preheat_remote.
PREHEAT_API preheat_status preheat_attach_remote(preheat_manager* manager);
/// Copies entries to this machine. `lacking` gets the number that it still lacks, and may be null.
PREHEAT_API preheat_status preheat_prefetch(preheat_manager* manager, const char* type,
                                            const preheat_key* const* keys, size_t count,
                                            size_t* lacking);
/// Waits for queued uploads. `are_done` may be null.
PREHEAT_API preheat_status preheat_flush_uploads(preheat_manager* manager, int* are_done);

#ifdef __cplusplus
}

namespace preheat {
class ArtifactManager;

/// A C++ manager as the C API takes it. It stays the caller's.
inline preheat_manager* c_handle_of(ArtifactManager& manager) {
  return reinterpret_cast<preheat_manager*>(&manager);
}
}  // namespace preheat
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)
