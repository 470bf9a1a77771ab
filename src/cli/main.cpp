#include <cerrno>
#include <cstdio>
#include <exception>
#include <new>
#include <string>
#include <system_error>

#include <preheat/detail/core/mapping.hpp>

#include "command.hpp"
#include "output.hpp"

namespace {

std::string stdout_failure() {
  return "cannot write to stdout: " + std::generic_category().message(errno);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace preheat::cli;
  const preheat::detail::PassingThrough files_are_only_copied;
  try {
    const int status = dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    say(stdout_failure());
  } catch (const std::bad_alloc&) {
    say("there is not enough memory for this input");
  } catch (const std::exception& error) {
    say(std::ferror(stdout) != 0 ? stdout_failure() : error.what());
  }
  return bad_input;
}
