#include <nlohmann/json.hpp>

#include <preheat/detail/store/tuning_rules.hpp>

namespace preheat::detail {

void check_tuning_content(ArtifactType type, const Entry& entry) {
  if (type != ArtifactType::autotune) return;
  // The parser would take a NUL for the end of the text.
  const std::string_view text = entry.content.view();
  if (text.find('\0') != std::string_view::npos || !nlohmann::json::accept(text)) {
    throw Error(ErrorCode::invalid_argument, "autotune content must be JSON, and that of {} is not",
                quote(entry.key.text()));
  }
}

}  // namespace preheat::detail
