#include <cstdio>
#include <exception>

#include "command.hpp"
#include "output.hpp"

int main(int argc, char** argv) {
  using namespace preheat::cli;
  try {
    const int status = dispatch({argv + 1, argv + argc});
    flush_stdout();
    return status;
  } catch (const std::exception& error) {
    say(error.what());
    return bad_input;
  }
}
