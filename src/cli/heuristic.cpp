#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <preheat/heuristic/codegen.hpp>
#include <preheat/heuristic/evaluate.hpp>
#include <preheat/heuristic/model_cache.hpp>

#include "command.hpp"
#include "files.hpp"
#include "manager.hpp"
#include "output.hpp"

namespace preheat::cli {
namespace {

using heuristic::Log;
using heuristic::Model;

constexpr const char* model_help = "A file that `train` wrote";

/// Throws unless the log has each feature that the model reads. Any other difference only warns.
void check_log_fits(const Model& model, const Log& log, const std::string& path) {
  for (const Model::Input& input : model.data().inputs) {
    if (std::ranges::count(log.metadata.columns, input.column) != 0) continue;
    throw Error(ErrorCode::invalid_argument, "{} lacks the model's {} feature {}", path,
                input.column.categorical ? "categorical" : "numerical",
                detail::quote(input.column.name));
  }
  if (log.metadata != model.metadata()) {
    say(fmt::format("{} differs from the model's own log: {}", path,
                    differences(log.metadata, model.metadata())));
  }
}

/// Throws if writing the output would destroy this input.
void check_spared(const std::string& input, const std::optional<std::string>& output) {
  std::error_code absent;
  if (!output || !std::filesystem::equivalent(input, *output, absent)) return;
  throw Error(ErrorCode::invalid_argument, "the output would replace the input {}", input);
}

int install_model(const Model& model, const Config& config) {
  const auto manager = make_manager(config);
  require_writable(*manager);
  if (!heuristic::ModelCache(*manager).install(model)) {
    say("the cache did not take the model");
    return miss_or_failed_check;
  }
  say("installed as heuristic " +
      detail::quote_if_needed(heuristic::ModelCache::key_of(model.metadata()).text()));
  return success;
}

void define_train(Command command) {
  const Config& config = command.config();
  const auto& logs = command.one_or_more("LOG", "Logs of one heuristic on one kind of device");
  const auto& output = command.optional("-o,--output", "Write the model to this file");
  const auto& install =
      command.flag("--install", "Put the model in the cache, for programs to use");
  command.examples({"preheat heuristic train mm.txt more/mm.txt -o mm.model",
                    "preheat heuristic train mm.txt --install"});
  command.action([&] {
    if (!output && !install) {
      throw Error(ErrorCode::invalid_argument, "say where the model goes: -o MODEL or --install");
    }
    for (const std::string& path : logs) check_spared(path, output);
    const Log log = Log::read({logs.begin(), logs.end()});
    const Model model = heuristic::train(log, {.progress = progress_line("Training")});
    if (const std::size_t left_out = log.cases.size() - model.data().contexts; left_out > 0) {
      say(fmt::format("left out {} of {} contexts, where every choice failed or one took no time",
                      detail::format_count(left_out), detail::format_count(log.cases.size())));
    }
    if (output) write_output(*output, model.to_bytes().view());
    return install ? install_model(model, config) : success;
  });
}

void define_install(Command command) {
  const Config& config = command.config();
  const auto& path = command.required("MODEL", model_help);
  command.examples({"preheat heuristic install mm.model"});
  command.action([&] { return install_model(Model::load(path), config); });
}

void print_evaluation(const heuristic::Evaluation& result, int k, bool json) {
  if (json) {
    print_json({{"contexts", result.contexts},
                {"unsure", result.unsure},
                {"top_1_regret_percent", 100 * result.top_1},
                {"k", k},
                {"top_k_regret_percent", 100 * result.top_k},
                {"worst_regret_percent", 100 * result.worst},
                {"best_single_choice", result.single_choice},
                {"best_single_choice_regret_percent", 100 * result.single_choice_regret}});
    return;
  }
  const auto percent = [](double regret) { return fmt::format("{:.2f}%", 100 * regret); };
  fmt::print("Regret over {} contexts ({} unsure)\n", detail::format_count(result.contexts),
             detail::format_count(result.unsure));
  print_table("<><", {{"top 1", percent(result.top_1), "at worst " + percent(result.worst)},
                      {fmt::format("top {}", k), percent(result.top_k)},
                      {"best single choice", percent(result.single_choice_regret),
                       detail::quote_if_needed(result.single_choice)}});
}

void define_evaluate(Command command) {
  const auto& files = command.one_or_more(
      "FILE", "Logs to cross-validate on; or a model, and then logs that it was not trained on");
  const auto& k = command.integer("-k,--top", "The k of top-k", 3, 1, limits::heuristic_choices);
  const auto& folds = command.integer("--folds", "Parts to hold out in turn", 5, 2, 100);
  const auto& json = command.json_flag();
  command.examples(
      {"preheat heuristic evaluate mm.txt", "preheat heuristic evaluate mm.model fresh.txt -k 5"});
  command.action([&] {
    const heuristic::EvaluateOptions options{.k = static_cast<std::size_t>(k),
                                             .folds = static_cast<std::size_t>(folds),
                                             .progress = progress_line("Training")};
    if (!Model::is_in(files.front())) {
      print_evaluation(cross_validate(Log::read({files.begin(), files.end()}), options), k, json);
      return success;
    }
    if (files.size() == 1) throw Error(ErrorCode::invalid_argument, "a log must follow the model");
    const Model model = Model::load(files.front());
    const Log log = Log::read({files.begin() + 1, files.end()});
    check_log_fits(model, log, files[1]);
    print_evaluation(evaluate(model, log, options), k, json);
    return success;
  });
}

void define_predict(Command command) {
  const auto& model_path = command.required("MODEL", model_help);
  const auto& log_path = command.required("LOG", "The contexts, and the choices on offer in each");
  command.examples({"preheat heuristic predict mm.model questions.txt"});
  command.action([&] {
    const Model model = Model::load(model_path);
    const Log log = Log::read({log_path}, Log::Feedback::ignore);
    check_log_fits(model, log, log_path);
    for (const Log::Case& one : log.cases) {
      const std::vector<std::string> offered = log.choices_of(one);
      const std::size_t best = model.rank(log.context_of(one), offered, 1).order.front();
      fmt::print("{},{}\n", one.values, offered[best]);
    }
    return success;
  });
}

/// What the model splits on, with its share of the gain, most first.
std::vector<std::pair<std::string, float>> splits_of(const Model& model) {
  std::vector<std::pair<std::string, float>> splits;
  for (std::size_t i = 0; i < model.data().importance.size(); ++i) {
    const float share = model.data().importance[i];
    if (share > 0) splits.emplace_back(model.name_of(model.data().forest.formulas[i]), share);
  }
  std::ranges::sort(splits, {}, [](const auto& s) { return std::pair(-s.second, s.first); });
  return splits;
}

/// The categories that the model saw, or for a numerical feature the infinities.
std::vector<std::string> categories_of(const Model::Input& input) {
  std::vector<std::string> names;
  names.reserve(input.codes.size());
  for (const auto& [name, code] : input.codes) names.push_back(name);
  return names;
}

void print_model_json(const Model& model) {
  const Model::Data& data = model.data();
  nlohmann::ordered_json json = {{"name", data.metadata.name},
                                 {"device_capa", data.metadata.capability},
                                 {"shared_memory", data.metadata.shared_memory},
                                 {"contexts", data.contexts},
                                 {"trees", data.forest.roots.size()},
                                 {"choices", data.choices},
                                 {"importance", nlohmann::ordered_json::object()}};
  for (const auto& [name, share] : splits_of(model)) json["importance"][name] = share;
  for (const Model::Input& input : data.inputs) {
    auto& feature = json["features"][input.column.name];
    if (input.column.categorical) {
      feature["categories"] = categories_of(input);
    } else {
      feature = {{"least", input.least}, {"most", input.most}};
      if (!input.codes.empty()) feature["infinities"] = categories_of(input);
    }
  }
  print_json(json);
}

void print_model(const Model& model) {
  using detail::quote_if_needed;
  const Model::Data& data = model.data();
  fmt::print("{}, for capability {} with {} bytes of shared memory: {} trees from {} contexts\n",
             quote_if_needed(data.metadata.name), fmt::join(data.metadata.capability, "."),
             data.metadata.shared_memory, data.forest.roots.size(),
             detail::format_count(data.contexts));
  std::vector<std::vector<std::string>> rows = {{}, {"feature", "seen"}};
  for (const Model::Input& input : data.inputs) {
    std::vector<std::string> seen = categories_of(input);
    if (!input.column.categorical && input.least <= input.most) {
      seen.insert(seen.begin(), fmt::format("{} to {}", input.least, input.most));
    }
    rows.push_back({quote_if_needed(input.column.name),
                    quote_if_needed(fmt::to_string(fmt::join(seen, ", ")))});
  }
  print_table("<<", rows);
  rows = {{}, {"share", "splits on"}};
  for (const auto& [name, share] : splits_of(model)) {
    rows.push_back({fmt::format("{:4.1f}%", 100 * share), quote_if_needed(name)});
  }
  print_table("<<", rows);
  fmt::print("\nchoice\n");
  for (const std::string& choice : data.choices) fmt::print("{}\n", quote_if_needed(choice));
}

void define_show(Command command) {
  const auto& path = command.required("MODEL", model_help);
  const auto& json = command.json_flag();
  command.examples({"preheat heuristic show mm.model"});
  command.action([&] {
    (json ? print_model_json : print_model)(Model::load(path));
    return success;
  });
}

void define_codegen(Command command) {
  const auto& path = command.required("MODEL", model_help);
  const auto& output = command.optional("-o,--output", "Write to this file, and not to stdout");
  const auto& name_space = command.optional("--namespace", "In place of learned_heuristic");
  command.examples({"preheat heuristic codegen mm.model --namespace tuned::mm -o mm.hpp"});
  command.action([&] {
    check_spared(path, output);
    const std::string header =
        generate_header(Model::load(path), name_space.value_or("learned_heuristic"));
    write_output(output.value_or("-"), header);
    return success;
  });
}

const Registration heuristic_command(
    Group::compilers, "heuristic", "Learn from autotuning logs which choice to make",
    [](Command& c) {
      define_train(c.subcommand("train", "Learn a model from logs"));
      define_evaluate(c.subcommand("evaluate", "Report the regret on held-out contexts"));
      define_predict(
          c.subcommand("predict", "Print each context of a log, and the model's choice"));
      define_show(c.subcommand("show", "Describe a model"));
      define_install(c.subcommand("install", "Put a model in the cache, for programs to use"));
      define_codegen(
          c.subcommand("codegen", "Write a model as a C++ header that needs no library"));
      c.examples({"preheat heuristic evaluate mm.txt", "preheat heuristic train mm.txt --install"});
    });

}  // namespace
}  // namespace preheat::cli
