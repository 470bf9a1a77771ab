#include <algorithm>
#include <atomic>
#include <charconv>
#include <thread>

#include <preheat/detail/core/environment.hpp>
#include <preheat/detail/core/made_once.hpp>
#include <preheat/detail/store/compile_turn.hpp>

namespace preheat::detail {
namespace {

// The numbers after a key's own are marks that its holder sets.
constexpr std::uint64_t holder_waits_mark = 1;
constexpr std::uint64_t waived_mark = 2;

/// 61 bits of a digest, times four.
std::uint64_t lock_number(ArtifactType type, const Key& key) {
  return Sha256().update(key.digest().view()).update(type.name()).finish().prefix() >> 3 << 2;
}

/// Unlike a thread's id, it is never used again. A forked child inherits it with the thread.
std::uint64_t thread_serial() {
  static constinit std::atomic<std::uint64_t> last = 0;
  thread_local const std::uint64_t serial = ++last;
  return serial;
}

struct OpenTurn {
  const CompileTurn* turn;
  std::uint64_t thread;
  std::uint64_t number;
};

struct OpenTurns {
  Mutex mutex;
  std::vector<OpenTurn> all;
};

OpenTurns& open_turns() {
  return made_once([] { return new OpenTurns; });
}

/// The turns of this thread, and of the programs that ran this one.
std::vector<std::uint64_t> own_turns() {
  std::vector<std::uint64_t> numbers;
  for (const std::string& text : split_list(environment(CompileTurn::variable).value_or(""), ',')) {
    std::from_chars(text.data(), text.data() + text.size(), numbers.emplace_back());
  }
  const std::scoped_lock lock(open_turns().mutex);
  for (const OpenTurn& open : open_turns().all) {
    if (open.thread == thread_serial()) numbers.push_back(open.number);
  }
  return numbers;
}

}  // namespace

CompileTurn::CompileTurn(LockTable& locks, ArtifactType type, const Key& key, Patience& patience)
    : locks_(locks), number_(lock_number(type, key)) {
  const std::vector<std::uint64_t> outer = own_turns();
  // A wait for this thread's own turn would never end.
  Patience none(std::chrono::milliseconds(0));
  outcome_ = wait(outer, std::ranges::count(outer, number_) == 0 ? patience : none);
  const std::scoped_lock lock(open_turns().mutex);
  open_turns().all.push_back({this, thread_serial(), number_});
}

CompileTurn::~CompileTurn() {
  const std::scoped_lock lock(open_turns().mutex);
  std::erase_if(open_turns().all, [this](const OpenTurn& open) { return open.turn == this; });
}

void CompileTurn::waive(std::chrono::nanoseconds compile_time) {
  constexpr std::chrono::milliseconds notice{20};
  if (!hold_ || compile_time < 10 * notice) return;
  const auto mark = locks_.try_lock(number_ + waived_mark);
  std::this_thread::sleep_for(notice);
}

bool CompileTurn::is_compiling() { return !own_turns().empty(); }

std::string CompileTurn::turns_for_children() {
  std::string text;
  for (const std::uint64_t number : own_turns()) text += std::to_string(number) + ',';
  return text;
}

CompileTurn::Outcome CompileTurn::wait(const std::vector<std::uint64_t>& outer,
                                       Patience& patience) {
  // In a circle every holder is waiting, and at least one for a lower number than its own.
  const bool must_yield = !outer.empty() && number_ < std::ranges::max(outer);
  std::vector<std::unique_ptr<LockTable::Hold>> marks(outer.size());
  bool is_waived = false;
  patience.wait_until([&] {
    hold_ = locks_.try_lock(number_);
    if (hold_) return true;
    for (std::size_t i = 0; i < outer.size(); ++i) {
      if (!marks[i]) marks[i] = locks_.try_lock(outer[i] + holder_waits_mark);
    }
    is_waived = locks_.is_locked(number_ + waived_mark);
    return is_waived || (must_yield && locks_.is_locked(number_ + holder_waits_mark));
  });
  if (hold_) return Outcome::exclusive;
  return is_waived ? Outcome::waived : Outcome::taken;
}

}  // namespace preheat::detail
