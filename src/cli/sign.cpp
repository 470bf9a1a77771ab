#include <preheat/bundle/signature.hpp>
#include <preheat/bundle/writer.hpp>

#include "command.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

void define_sign(Command& command) {
  const auto& path = command.required("BUNDLE", "The file to sign in place");
  const auto& key_path = command.required("--key", "A private key from keygen");
  command.examples(
      {"preheat sign model.preheat --key ci", "PREHEAT_TRUST=ci.pub preheat load model.preheat"});
  command.action([&] {
    const PrivateKey key = PrivateKey::read(key_path);
    sign_bundle(path, key, progress_line("Signing"));
    fmt::print("Signed {} with key {}\n", path, key.public_key().fingerprint());
    return success;
  });
}

const Registration sign_command(Group::bundles, "sign", "Sign a bundle", define_sign);

}  // namespace
}  // namespace preheat::cli
