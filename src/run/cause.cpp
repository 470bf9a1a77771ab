#include <algorithm>

#include <fmt/ranges.h>

#include <preheat/detail/run/account.hpp>

namespace preheat::detail {
namespace {

/// A phrase for each way in which this run differs from those of an environment.
std::vector<std::string> contrasts(const Environment& there, const Variables& facts,
                                   const Host& host) {
  std::vector<std::string> phrases;
  std::string last_named = "\n";
  for (const auto& [what, value] : facts) {
    const auto other = there.facts.find(what);
    // "PyTorch build" goes without saying after "PyTorch".
    if (other == there.facts.end() || other->second == value || what.starts_with(last_named))
      continue;
    phrases.push_back(fmt::format("made for {} {}, this is {}", what,
                                  quote_if_needed(other->second), quote_if_needed(value)));
    last_named = what;
  }
  std::ranges::move(differences(HostClass{host}, HostClass{there.host}),
                    std::back_inserter(phrases));
  return phrases;
}

std::string contrast_with_nearest(const Offer& offer, const Variables& facts, const Host& host) {
  std::optional<std::vector<std::string>> nearest;
  for (const Environment& environment : offer.environments) {
    const auto is_shared = [&](const auto& fact) { return environment.facts.contains(fact.first); };
    if (!facts.empty() && std::ranges::none_of(facts, is_shared)) continue;
    auto phrases = contrasts(environment, facts, host);
    if (!nearest || phrases.size() < nearest->size()) nearest = std::move(phrases);
  }
  return nearest ? fmt::format("{}", fmt::join(*nearest, "; ")) : "";
}

}  // namespace

std::string likely_cause(const Plan& plan, const Journal& journal,
                         const std::map<std::string, ToolWork>& tools) {
  std::vector<std::string> missed;
  for (const auto& [tool, work] : tools) {
    if (work.compiled() > 0) missed.push_back(tool);
  }
  const auto first_in = [&](const auto& known) {
    return std::ranges::find_if(missed,
                                [&](const std::string& tool) { return known.contains(tool); });
  };
  if (first_in(journal.troubles) != missed.end())
    return journal.troubles.at(*first_in(journal.troubles));
  const bool is_noticed = first_in(journal.causes) != missed.end();
  std::string noticed = is_noticed ? journal.causes.at(*first_in(journal.causes)) : "";
  if (!plan.cause.empty()) return is_noticed ? noticed : plan.cause;

  const Offer offer = read_record<Offer>(join_path(plan.workspace(), "offer")).value_or(Offer());
  const std::string contrast = contrast_with_nearest(offer, journal.facts, plan.host_class.host);
  if (!contrast.empty())
    return fmt::format(
        "{} was {}{}", plan.bundle_name,
        contrast.starts_with("made") ? "" : "made on another kind of host: ", contrast);
  if (const auto tool = first_in(offer.unvouched); tool != missed.end()) {
    return fmt::format(
        "the {} entries in {} were made without preheat's hook and cannot be vouched for, so they "
        "compile once more",
        *tool, plan.bundle_name);
  }
  if (is_noticed) return noticed;
  if (const auto tool = first_in(offer.gaps); tool != missed.end()) {
    return fmt::format("{} was made on another kind of host: {}", plan.bundle_name,
                       offer.gaps.at(*tool));
  }
  if (first_in(offer.tools) == missed.end())
    return fmt::format("{} has nothing of {}'s", plan.bundle_name, missed.front());
  return fmt::format("the code, its shapes or its settings differ from those that {} was made with",
                     plan.bundle_name);
}

}  // namespace preheat::detail
