#include <preheat/bundle/signature.hpp>
#include <preheat/bundle/writer.hpp>

#include "bundle_options.hpp"
#include "command.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

void define_sign(Command& command) {
  const auto& path = command.required("BUNDLE", "The file or URL to sign in place");
  const auto& key_path =
      command.optional("--key", "A private key from keygen, in place of PREHEAT_SIGNING_KEY");
  command.examples(
      {"preheat sign model.preheat --key ci", "PREHEAT_TRUST=ci.pub preheat load model.preheat"});
  command.action([&, &config = command.config()] {
    const auto key = signing_key(key_path, config);
    if (!key) throw Error(ErrorCode::invalid_argument, "--key is required, or PREHEAT_SIGNING_KEY");
    sign_bundle(path, *key, progress_line("Signing"), url_options(config, "Transferring"));
    fmt::print("Signed {} with key {}\n", detail::shown_name(path),
               key->public_key().fingerprint());
    return success;
  });
}

const Registration sign_command(Group::bundles, "sign", "Sign a bundle", define_sign);

}  // namespace
}  // namespace preheat::cli
