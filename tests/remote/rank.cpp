// One rank of a job, for the tests that run many: it asks for the keys 0 to COUNT - 1.
// usage: rank get|compile|put TYPE COUNT PAUSE
// A compile takes PAUSE milliseconds; if that is negative, it lasts until stdin ends.

#include <unistd.h>

#include <cstdio>
#include <thread>

#include <preheat/remote/remote.hpp>

namespace {

void tell(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

preheat::Bytes compile(const std::string& key, int pause) {
  tell("compiling " + key);
  if (pause < 0) std::getchar();
  std::this_thread::sleep_for(std::chrono::milliseconds(pause));
  return fmt::format("[{},{}]", key, getpid());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv, argv + argc);
  const std::string& action = arguments.at(1);
  const preheat::ArtifactType type(arguments.at(2));
  const int pause = std::stoi(arguments.at(4));
  auto& manager = preheat::ArtifactManager::global();
  preheat::remote::attach(manager);

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < std::stoi(arguments.at(3)); ++i) {
    const std::string key = std::to_string(i);
    std::optional<preheat::Bytes> result;
    if (action == "put") manager.put(type, key, compile(key, pause));
    if (action == "get") result = manager.get(type, key);
    if (action == "compile") {
      result = manager.get_or_compile(type, key, [&] { return compile(key, pause); });
    }
    if (result) tell(fmt::format("got {} {}", key, result->view()));
  }
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  tell(fmt::format("took {}", took.count()));
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
