#include <preheat/bundle/signature.hpp>

#include "command.hpp"

namespace preheat::cli {
namespace {

void define_keygen(Command& command) {
  const auto& name =
      command.required("NAME", "Writes the private key here, and the public one to NAME.pub");
  command.examples({"preheat keygen ci"});
  command.action([&] {
    const PrivateKey key = PrivateKey::generate();
    key.write_pair(name);
    fmt::print("Key {0} is in {1} and {1}.pub\n", key.public_key().fingerprint(), name);
    return success;
  });
}

const Registration keygen_command(Group::bundles, "keygen", "Make a pair of Ed25519 keys",
                                  define_keygen);

}  // namespace
}  // namespace preheat::cli
