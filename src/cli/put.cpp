#include "command.hpp"
#include "files.hpp"
#include "manager.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

void define_put(Command& command) {
  const auto& type = command.required("TYPE", "inductor, autotune, aot, pgo, engine, or your own");
  const auto& key = command.required("KEY", "Any text");
  const auto& file = command.required("FILE", "The content; - for stdin");
  command.examples({"preheat put inductor matmul-sm90 matmul.cubin",
                    "echo '{\"block\": 128}' | preheat put autotune matmul-sm90 -"});
  command.action([&, &config = command.config()] {
    const ArtifactType artifact_type(type);
    const auto manager = make_manager(config);
    if (manager->put_entry(artifact_type, entry_from_file(key, file))) return success;
    if (!writes(manager->settings().mode)) say("nothing is stored, since PREHEAT_MODE forbids it");
    return miss_or_failed_check;
  });
}

const Registration put_command(Group::entries, "put", "Store a file", define_put);

}  // namespace
}  // namespace preheat::cli
