// usage: log_appender LOG CHOICE ROWS
// Appends ROWS rows for CHOICE, one at a time, as a heuristic on a machine with no GPU does.
// With no arguments, it runs the heuristic "mm" once, on the global runtime.

#include <cstdio>
#include <exception>
#include <string>

#include <preheat/heuristic/auto_heuristic.hpp>

int main(int argc, char** argv) try {
  using namespace preheat::heuristic;
  if (argc == 1) {
    const AutoHeuristic mm({.name = "mm",
                            .choices = {"a"},
                            .context = Context().add("m", 1),
                            .feedback = [](const std::string&) { return 0.25; },
                            .precondition = [](const auto&, const auto&) { return true; }});
    return mm.is_collecting() ? 0 : 1;
  }
  if (argc != 4) return 2;
  const Timing timing{argv[2], 0.25};
  for (int row = 0; row < std::stoi(argv[3]); ++row) {
    Context context;
    context.add("m", row)
        .add_category("dtype", "torch.float16")
        .add("scale", 1e-5)
        .add_category("größe", true);
    LogWriter(argv[1], {.name = "mm", .columns = context.columns()}).append(context, {&timing, 1});
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
