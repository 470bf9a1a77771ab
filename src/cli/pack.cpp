#include <preheat/interop/pack.hpp>

#include "bundle_options.hpp"
#include "command.hpp"

namespace preheat::cli {
namespace {

void define_pack(Command& command) {
  const auto& folder = command.required("FOLDER", "The cache folder");
  const auto& path = command.required("-o,--output", "The bundle to write");
  const auto& any_host = command.flag("--any-host", "Give native code to every kind of host");
  const auto& force = command.flag("--force", "Replace a bundle even with an empty one");
  const SaveFlags flags(command);
  command.examples({"preheat pack ~/.triton/cache -o kernels.preheat"});
  command.action([&, flags] {
    PackOptions options{.save = flags.options("Packing")};
    options.save.force = force;
    if (any_host) options.host_class.reset();
    fmt::print("Packed {}, to {}\n", pack(folder, path, options).summary(),
               detail::shown_name(path));
    return success;
  });
}

const Registration pack_command(Group::other_tools, "pack",
                                "Write another tool's cache folder to a bundle", define_pack);

}  // namespace
}  // namespace preheat::cli
