#include <algorithm>
#include <optional>

#include "calls.hpp"

struct preheat_claim {  // NOLINT(readability-identifier-naming): C names it
  preheat::Claim claim;
  std::optional<preheat::Bytes> content = claim.hit();
  bool has_lost_an_input = false;
};

namespace preheat::c_api {
namespace {

static_assert(PREHEAT_CLAIM_FAILED == static_cast<int>(Claim::Status::failed));
static_assert(PREHEAT_TIER_REMOTE == static_cast<int>(Tier::remote));

ClaimOptions claim_options_of(const preheat_claim_options& given) {
  ClaimOptions options{.tracks_inputs = given.tracks_inputs != 0};
  if (given.wait_ms != 0) options.wait.emplace(std::max<std::int64_t>(given.wait_ms, 0));
  if (given.is_cancelled) {
    options.is_cancelled = [given] { return given.is_cancelled(given.context) != 0; };
  }
  if (given.accept) {
    options.accept = [given](const Entry& entry) {
      return given.accept(given.context, entry.content.data(), entry.content.size()) != 0;
    };
  }
  return options;
}

template <class Add>
preheat_status add_input(preheat_claim* claim, const char* path, Add add) {
  const preheat_status status =
      guarded([&] { add(required(claim, "claim")->claim.inputs(), required(path, "path")); });
  if (claim != nullptr && status != PREHEAT_OK) claim->has_lost_an_input = true;
  return status;
}

}  // namespace

extern "C" {

PREHEAT_API preheat_status preheat_claim_new(preheat_manager* manager, const char* type,
                                             const preheat_key* key,
                                             const preheat_claim_options* options,
                                             preheat_claim** claim) {
  return guarded([&] {
    preheat_claim*& result = cleared(claim);
    const ClaimOptions given = options ? claim_options_of(*options) : ClaimOptions();
    result = new preheat_claim{manager_of(manager).claim(type_of(type), key_of(key), given)};
  });
}

PREHEAT_API void preheat_claim_free(preheat_claim* claim) { delete claim; }

PREHEAT_API preheat_claim_status preheat_claim_status_of(const preheat_claim* claim) {
  return static_cast<preheat_claim_status>(claim->claim.status());
}

PREHEAT_API preheat_tier preheat_claim_tier(const preheat_claim* claim) {
  const std::optional<Tier> tier = claim->claim.tier();
  return tier ? static_cast<preheat_tier>(*tier) : PREHEAT_TIER_NONE;
}

PREHEAT_API int64_t preheat_claim_waited_ns(const preheat_claim* claim) {
  return claim->claim.waited().count();
}

PREHEAT_API const char* preheat_claim_failure(const preheat_claim* claim) {
  return claim->claim.failure().c_str();
}

PREHEAT_API preheat_status preheat_claim_content(const preheat_claim* claim,
                                                 preheat_bytes** content) {
  return guarded([&] {
    preheat_bytes*& result = cleared(content);
    if (required(claim, "claim")->content) result = new preheat_bytes{*claim->content};
  });
}

PREHEAT_API preheat_status preheat_claim_add_file(preheat_claim* claim, const char* path) {
  return add_input(claim, path, [](Inputs& inputs, auto file) { inputs.add_file(file); });
}

PREHEAT_API preheat_status preheat_claim_add_lookup(preheat_claim* claim, const char* path) {
  return add_input(claim, path, [](Inputs& inputs, auto file) { inputs.add_lookup(file); });
}

PREHEAT_API preheat_status preheat_claim_add_depfile(preheat_claim* claim, const char* path,
                                                     const char* const* folders,
                                                     size_t folder_count) {
  return add_input(claim, path, [&](Inputs& inputs, auto file) {
    std::vector<std::string> searched(folder_count);
    for (std::size_t i = 0; i < folder_count; ++i)
      searched[i] = required(required(folders, "folders")[i], "folders");
    inputs.add_depfile(file, searched);
  });
}

PREHEAT_API preheat_status preheat_claim_commit(preheat_claim* claim, const void* data,
                                                size_t size) {
  return guarded([&] {
    if (required(claim, "claim")->has_lost_an_input) {
      claim->claim.inputs().mark_incomplete("one of its inputs could not be added");
    }
    claim->content = claim->claim.commit(Bytes::copy_of(view_of(data, size)));
  });
}

PREHEAT_API preheat_status preheat_claim_fail(preheat_claim* claim, const char* message) {
  return guarded([&] { required(claim, "claim")->claim.fail(required(message, "message")); });
}

}  // extern "C"
}  // namespace preheat::c_api
