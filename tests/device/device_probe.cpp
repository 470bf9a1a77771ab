// Takes steps in order: an ordinal or "current" prints that device, and "fork" goes on in a child.
// A process looks its devices up once, so each case needs a process of its own.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include <preheat/core/device.hpp>

int main(int argc, char** argv) try {
  for (int i = 1; i < argc; ++i) {
    const std::string step = argv[i];
    if (step != "fork") {
      fmt::print("{}\n", step == "current" ? preheat::Device::current()
                                           : preheat::Device::current(std::stoi(step)));
      std::fflush(stdout);
    } else if (int status = 0; fork() != 0) {
      wait(&status);
      return status == 0 ? 0 : 1;
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
