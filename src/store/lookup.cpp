#include <algorithm>

#include <preheat/detail/core/log.hpp>
#include <preheat/detail/store/lookup.hpp>

namespace preheat::detail {
namespace {

/// Each costs a miss one look at its files.
constexpr std::size_t most_input_lists = 8;

bool is_among(const std::vector<Entry>& entries, const Entry& entry) {
  return std::ranges::any_of(entries, [&](const Entry& other) {
    return other.key.record() == entry.key.record() && other.metadata == entry.metadata &&
           other.content == entry.content;
  });
}

void add_if_distinct(std::vector<InputList>& lists, InputList list) {
  const auto has_same_paths = [&](const InputList& other) { return other.paths == list.paths; };
  if (lists.size() < most_input_lists && std::ranges::none_of(lists, has_same_paths)) {
    lists.push_back(std::move(list));
  }
}

}  // namespace

bool Lookup::accepts(const Entry& entry) {
  if (is_among(refused_, entry)) return false;
  const bool was_put = entry.key.inputs().empty() && entry.compile_time.count() == 0;
  const bool is_trusted = was_put && rule_ == InputRule::require_unless_put;
  if (!is_trusted && !has_inputs_of(entry.key)) {
    note_outdated(entry);
    return false;
  }
  if (!accept_ || accept_(entry)) return true;
  refused_.push_back(entry);
  return false;
}

bool Lookup::has_inputs_of(const Key& made) {
  if (rule_ == InputRule::ignore) return true;
  if (made.inputs().empty()) return rule_ == InputRule::check_if_any;
  // The command's `get` keeps what it ran in the fields, under a key whose text the user chose.
  const std::vector<KeyField> wanted = key_.fields();
  const auto is_same = [](const KeyField& a, const KeyField& b) {
    return a.name == b.name && a.digest == b.digest;
  };
  return (wanted.empty() || std::ranges::equal(wanted, made.fields(), is_same)) &&
         stale_input_of(made, digests_).empty();
}

void Lookup::note_outdated(const Entry& entry) try {
  if (entry.key != key_ || entry.key.inputs().empty() || is_among(outdated_, entry)) return;
  std::vector<InputList> lists = all_input_lists(entry.key);
  outdated_.push_back(entry);
  for (InputList& list : lists) add_if_distinct(lists_, std::move(list));
} catch (const Error& error) {
  log(LogLevel::debug, "passing over {}: {}", quote(entry.key.text()), error.what());
}

std::vector<Key> Lookup::variant_keys() {
  std::vector<Key> keys;
  for (const InputList& list : lists_) {
    try {
      keys.push_back(list.variant_key(key_, list.observe(digests_)));
    } catch (const Error& error) {
      log(LogLevel::debug, "{}", error.what());
    }
  }
  return keys;
}

std::vector<Entry> Lookup::outdated_as_variants() const {
  std::vector<Entry> variants = outdated_;
  for (Entry& entry : variants) {
    const InputList list = own_input_list(entry.key);
    entry.key = with_input_lists(list.variant_key(entry.key, list.states), {list});
  }
  return variants;
}

Key Lookup::key_with(InputList own) const {
  std::vector<InputList> lists = {std::move(own)};
  for (const InputList& list : lists_) add_if_distinct(lists, list);
  return with_input_lists(key_, lists);
}

}  // namespace preheat::detail
