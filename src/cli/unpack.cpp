#include <preheat/interop/unpack.hpp>

#include "bundle_options.hpp"
#include "command.hpp"
#include "output.hpp"
#include "stopping.hpp"

namespace preheat::cli {
namespace {

void define_unpack(Command& command) {
  const auto& path = command.required("BUNDLE", "A bundle from pack or run");
  const auto& folder = command.required("-o,--output", "The folder to write into");
  command.examples({"preheat unpack kernels.preheat -o ~/.triton/cache"});
  command.action([&, &config = command.config()] {
    const Bundle bundle = open_bundle(path, trust_of(config), config);
    Unpacked result;
    // A kill would leave the files that are written aside until the next unpacking.
    stop_cleanly([&] {
      result = unpack(bundle, folder, {.progress = stoppable(progress_line("Unpacking"))});
    });
    fmt::print("Unpacked {}, to {}\n", result.files.summary(), folder);
    return result.for_other_hosts ? miss_or_failed_check : success;
  });
}

const Registration unpack_command(Group::other_tools, "unpack",
                                  "Write a packed cache folder in a new place", define_unpack);

}  // namespace
}  // namespace preheat::cli
