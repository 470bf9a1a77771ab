#include "command.hpp"
#include "manager.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

void define_prefetch(Command& command) {
  const auto& type = command.required("TYPE", "The artifacts' type");
  const auto& texts = command.one_or_more("KEY", "Their keys");
  command.examples({"preheat prefetch inductor matmul-sm90 softmax-sm90",
                    "xargs preheat prefetch inductor < keys.txt"});
  command.action([&, &config = command.config()] {
    const ArtifactType artifact_type(type);
    const auto manager = make_manager(config);
    require_writable(*manager);
    if (manager->settings().remote.empty()) {
      throw Error(ErrorCode::invalid_argument, "there is no remote; set PREHEAT_REMOTE");
    }
    const std::vector<Key> keys(texts.begin(), texts.end());
    const std::vector<Key> lacking =
        manager->prefetch(artifact_type, keys, progress_line("Fetching"));
    for (const Key& key : lacking) fmt::print("{}\n", detail::quote_if_needed(key.text()));
    return lacking.empty() ? success : miss_or_failed_check;
  });
}

const Registration prefetch_command(Group::entries, "prefetch",
                                    "Copy entries from the remote, and print the keys not found",
                                    define_prefetch);

}  // namespace
}  // namespace preheat::cli
