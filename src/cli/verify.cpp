#include <nlohmann/json.hpp>

#include <preheat/store/upkeep.hpp>

#include "command.hpp"
#include "manager.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

void define_verify(Command& command) {
  const auto& types = command.any_number("TYPE", "Only these types");
  const auto& json = command.json_flag();
  command.examples(
      {"preheat verify", "PREHEAT_MODE=read-only preheat verify    # removes nothing"});
  command.action([&, &config = command.config()] {
    const auto manager = make_local_manager(config);
    const bool removes = writes(manager->settings().mode);
    std::uint64_t entries = 0;
    auto damaged = nlohmann::ordered_json::array();
    for (const ArtifactType& type : chosen_types(*manager, types)) {
      const Verified verified = verify(manager->disk_cache(), type,
                                       {removes, progress_line(fmt::format("Verifying {}", type))});
      entries += verified.entries;
      for (const Damage& damage : verified.damaged) {
        damaged.push_back({{"path", damage.path}, {"cause", damage.cause}});
        if (!json) fmt::print("{}: {}\n", damage.path, damage.cause);
      }
    }
    if (json) {
      print_json({{"entries", entries}, {"damaged", damaged}});
    } else {
      fmt::print("Checked {}, and found {} damaged\n", detail::counted(entries, "entry", "entries"),
                 detail::format_count(damaged.size()));
    }
    return damaged.empty() ? success : miss_or_failed_check;
  });
}

const Registration verify_command(Group::upkeep, "verify",
                                  "Check every entry, and remove the damaged", define_verify);

}  // namespace
}  // namespace preheat::cli
