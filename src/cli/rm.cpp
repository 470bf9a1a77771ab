#include <preheat/store/disk_cache.hpp>

#include "command.hpp"
#include "manager.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

void define_rm(Command& command) {
  const auto& type = command.required("TYPE", "The artifacts' type");
  const auto& keys = command.one_or_more("KEY", "Their keys");
  command.examples({"preheat rm inductor matmul-sm90"});
  command.action([&, &config = command.config()] {
    const auto manager = make_local_manager(config);
    require_writable(*manager);
    int status = success;
    for (const std::string& key : keys) {
      if (manager->disk_cache().remove(ArtifactType(type), key)) continue;
      say(fmt::format("{} {} is not cached", type, detail::quote(key)));
      status = miss_or_failed_check;
    }
    return status;
  });
}

const Registration rm_command(Group::entries, "rm", "Remove entries", define_rm);

}  // namespace
}  // namespace preheat::cli
