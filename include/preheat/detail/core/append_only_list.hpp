#pragma once

#include <atomic>
#include <utility>

namespace preheat::detail {

/// A short list that threads read and add to with no lock. Items stay put until the list ends.
template <class T>
class AppendOnlyList {
 public:
  AppendOnlyList() = default;
  AppendOnlyList(const AppendOnlyList&) = delete;
  AppendOnlyList& operator=(const AppendOnlyList&) = delete;
  ~AppendOnlyList() {
    for (Node* node = newest_; node != nullptr;) delete std::exchange(node, node->older);
  }

  template <class... Args>
  T& add(Args&&... args) {
    auto* node = new Node{T{std::forward<Args>(args)...}, newest_};
    while (!newest_.compare_exchange_weak(node->older, node)) {
    }
    return node->item;
  }

  bool empty() const noexcept { return newest_.load() == nullptr; }

  /// The newest item that `matches`, or null.
  template <class Predicate>
  T* find(Predicate matches) const {
    for (Node* node = newest_; node != nullptr; node = node->older) {
      if (matches(node->item)) return &node->item;
    }
    return nullptr;
  }

  /// Visits the items, newest first.
  template <class Visit>
  void for_each(Visit visit) const {
    for (Node* node = newest_; node != nullptr; node = node->older) visit(node->item);
  }

 private:
  struct Node {
    T item;
    Node* older;
  };

  std::atomic<Node*> newest_ = nullptr;
};

}  // namespace preheat::detail
