#include "output.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <memory>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace preheat::cli {
namespace {

class ProgressLine {
 public:
  explicit ProgressLine(std::string label) : label_(std::move(label)) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { wipe(); }

  void show(std::uint64_t done, std::uint64_t total) {
    if (done >= total) {
      wipe();
    } else if (Clock::now() >= next_) {
      next_ = Clock::now() + interval;
      shown_ = true;
      std::fputs(fmt::format("\r{} {}%\033[K", label_, 100 * done / total).c_str(), stderr);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds interval{100};

  void wipe() {
    if (std::exchange(shown_, false)) std::fputs("\r\033[K", stderr);
  }

  std::string label_;
  Clock::time_point next_ = Clock::now() + interval;
  bool shown_ = false;
};

}  // namespace

void say(std::string_view message) { write_stderr(fmt::format("preheat: {}\n", message)); }

void write_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void print_json(const nlohmann::ordered_json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace));
}

void print_table(std::string_view alignments, const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(alignments.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  if (alignments.ends_with('<')) widths.back() = 0;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], row[i].size()), ' ');
      line += i == 0 ? "" : "  ";
      line += alignments[i] == '<' ? row[i] + padding : padding + row[i];
    }
    fmt::print("{}\n", line);
  }
}

Progress progress_line(std::string label) {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [line = std::make_shared<ProgressLine>(std::move(label))](
             std::uint64_t done, std::uint64_t total) { line->show(done, total); };
}

}  // namespace preheat::cli
