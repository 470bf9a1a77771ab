#include <preheat/detail/interop/torch_variant.hpp>
#include <preheat/interop/convert.hpp>

#include "bundle_options.hpp"
#include "command.hpp"

namespace preheat::cli {
namespace {

/// What is missing though PyTorch could load it was for other hosts.
bool is_withheld(const CacheInfo::Items::value_type& missing) {
  return std::ranges::any_of(missing.second, [&](const CacheInfo::Item& item) {
    const TorchArtifact named = detail::as_graph({missing.first, item.key});
    return torch_can_load(named.type, named.key);
  });
}

void define_convert(Command& command) {
  const auto& in = command.required("IN", "A blob from save_cache_artifacts, or a bundle");
  const auto& out = command.required("-o,--output", "The file to write");
  const auto& to = command.one_of("--to", "The format to write", {"preheat", "torch"});
  const auto& any_host = command.flag("--any-host", "Give graphs and code to every kind of host");
  const SaveFlags flags(command);
  command.examples({"preheat convert model.bin -o model.preheat --to preheat",
                    "preheat convert model.preheat -o model.bin --to torch"});
  command.action([&, flags, &config = command.config()] {
    const SaveOptions options = flags.options("Converting");
    const auto host_class = any_host ? std::nullopt : std::optional(HostClass::current());
    CacheInfo info;
    if (to == "preheat") {
      detail::refuse_url("read", in);
      info = convert_from_torch(in, out, options, host_class);
    } else if (flags.names_key()) {
      throw Error(ErrorCode::invalid_argument, "PyTorch's blob cannot be signed; leave out --key");
    } else {
      info = convert_to_torch(open_bundle(in, trust_of(config), config), out, options.progress,
                              host_class);
    }
    fmt::print("Converted {}, to {}\n", info.summary(), detail::shown_name(out));
    return std::ranges::any_of(info.missing, is_withheld) ? miss_or_failed_check : success;
  });
}

const Registration convert_command(Group::other_tools, "convert",
                                   "Turn PyTorch's cache blob into a bundle, or back",
                                   define_convert);

}  // namespace
}  // namespace preheat::cli
