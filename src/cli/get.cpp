#include <unistd.h>

#include <csignal>
#include <filesystem>

#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/log.hpp>
#include <preheat/detail/core/process.hpp>
#include <preheat/detail/store/compile_turn.hpp>

#include "command.hpp"
#include "command_inputs.hpp"
#include "files.hpp"
#include "manager.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

struct CommandFailed {
  detail::ProcessResult result;
};

/// The file that a command is to write. An earlier one is moved out of the way, so that it is never
/// taken for the result, nor lets `make` do nothing. Unless the result is kept, all is put back.
class AwaitedOutput {
 public:
  explicit AwaitedOutput(std::filesystem::path path) : path_(std::move(path)) {
    if (!is_there()) return;
    path_ = std::filesystem::canonical(path_);
    aside_ = fmt::format("{}.preheat-{}", path_.string(), getpid());
    std::filesystem::rename(path_, aside_);
  }
  AwaitedOutput(const AwaitedOutput&) = delete;
  AwaitedOutput& operator=(const AwaitedOutput&) = delete;
  ~AwaitedOutput() {
    std::error_code ignored;
    if (is_kept_) {
      std::filesystem::remove(aside_, ignored);
    } else if (!aside_.empty()) {
      std::filesystem::rename(aside_, path_, ignored);
    } else if (is_there()) {
      std::filesystem::remove(std::filesystem::canonical(path_, ignored), ignored);
    }
  }

  bool is_there() const noexcept {
    std::error_code absent;
    return std::filesystem::is_regular_file(path_, absent);
  }
  void keep() noexcept { is_kept_ = true; }

 private:
  std::filesystem::path path_;
  std::filesystem::path aside_;
  bool is_kept_ = false;
};

/// One run of the command, which makes the file `output`, or else prints its result.
class Compile {
 public:
  Compile(const std::vector<std::string>& words, const std::string& output)
      : words_(words), output_(output) {}

  /// `inputs` is null if nothing will be stored.
  Entry run(const Key& key, const CommandInputs& known, Inputs* inputs) {
    using detail::CompileTurn;
    const std::string file = is_stdout(output_) ? "" : output_;
    AwaitedOutput awaited(file);
    if (inputs) known.add_before(*inputs);
    const auto input = known.copy_of_stdin();
    auto result = detail::run_process(
        words_, {.environment = {{CompileTurn::variable, CompileTurn::turns_for_children()}},
                 .capture_stdout = true,
                 .input = input ? &*input : nullptr});
    if (inputs && result.status == 0) known.add_after(*inputs);
    if (result.status == 0 && !awaited.is_there()) {
      if (file.empty() || !result.output.empty())
        return made_.emplace(Entry{key, std::move(result.output)});
      throw Error(ErrorCode::not_found, "{} wrote neither {} nor anything to stdout",
                  detail::quote(words_.front()), file);
    }
    write_stderr(result.output.view());
    if (result.status != 0) throw CommandFailed{std::move(result)};
    awaited.keep();
    wrote_output_ = true;
    return made_.emplace(entry_from_file(key, file));
  }

  /// Whether the command has given its result, so that any later trouble is the cache's.
  bool has_succeeded() const { return wrote_output_ || made_; }

  /// Puts the cache's entry in the output, or with none the command's own result.
  void deliver(const std::optional<Entry>& cached) const {
    const bool is_own = !cached || (made_ && cached->content.data() == made_->content.data());
    if (!is_own || !wrote_output_) write_entry(cached ? *cached : *made_, output_);
  }

 private:
  const std::vector<std::string>& words_;
  const std::string& output_;
  std::optional<Entry> made_;
  bool wrote_output_ = false;
};

int get_or_run(Config config, ArtifactType type, const std::string& key_text,
               const std::vector<std::string>& words, const CommandInputs::Options& options) {
  const std::string& output = options.output;
  const CommandInputs known(words, options);
  const Key key = known.key(key_text);
  config.strict = false;
  const auto manager = make_manager(config);
  Compile compile(words, output);
  std::optional<Entry> cached;
  try {
    Claim claim = manager->claim(type, key, {.tracks_inputs = true, .trusts_puts = true});
    cached = claim.hit_entry();
    if (!cached) {
      const bool will_store = writes(manager->settings().mode);
      cached = claim.commit_entry(compile.run(key, known, will_store ? &claim.inputs() : nullptr));
    }
  } catch (const CommandFailed& failed) {
    say(fmt::format("{} ended with status {}, so nothing is stored", detail::quote(words.front()),
                    failed.result.status));
    // A shell ends its script only if the interrupt ends this process too.
    if (failed.result.signal == SIGINT) detail::end_like(failed.result);
    return miss_or_failed_check;
  } catch (const std::exception& error) {
    if (!compile.has_succeeded()) throw;
    const bool lacks_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    detail::warn("{}; going on without storing",
                 lacks_memory ? "there is not enough memory to read the result" : error.what());
  }
  compile.deliver(cached);
  return success;
}

void define_get(Command& command) {
  const auto& type = command.required("TYPE", "The artifact's type");
  const auto& key = command.required("KEY", "Its key, as ls shows it");
  const auto& output = command.optional("-o,--output", "Write to this file, and not to stdout");
  const auto& inputs = command.repeated("--input", "A further file that the command reads");
  const auto& depfile = command.optional(
      "--depfile", "Makefile rules that the command writes, which name further files");
  const auto& words = command.command_line(
      "On a miss, one caller runs this. The file that it writes is stored, or else its stdout");
  command.examples({"preheat get inductor matmul-sm90 -o matmul.cubin",
                    "preheat get inductor k -o k.cubin -- nvcc -cubin k.cu -o k.cubin",
                    "preheat get aot model -o model.so --input model.onnx -- make model.so"});
  command.action([&, &config = command.config()] {
    const ArtifactType artifact_type(type);
    if (!words.empty()) {
      return get_or_run(config, artifact_type, key, words, {output.value_or("-"), inputs, depfile});
    }
    if (!inputs.empty() || depfile) {
      throw Error(ErrorCode::invalid_argument, "--input and --depfile need a command after --");
    }
    const auto entry = make_manager(config)->get_latest_entry(artifact_type, key);
    if (!entry) {
      say(fmt::format("{} {} is not cached", type, detail::quote(key)));
      return miss_or_failed_check;
    }
    write_entry(*entry, output.value_or("-"));
    return success;
  });
}

const Registration get_command(Group::entries, "get", "Print an entry, or make it once on a miss",
                               define_get);

}  // namespace
}  // namespace preheat::cli
