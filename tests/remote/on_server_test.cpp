// test_servers.py starts each kind of server, and names it in PREHEAT_REMOTE.

#include <preheat/detail/core/environment.hpp>
#include <preheat/remote/remote.hpp>

#include "support/child.hpp"
#include "support/matchers.hpp"
#include "support/store_contract.hpp"

namespace preheat::testing {
namespace {

/// The server's store, without the keys that several tests share.
std::shared_ptr<Store> emptied_server(ArtifactType type) {
  const auto url = detail::environment("PREHEAT_REMOTE");
  const bool is_a_test_server = detail::environment("PREHEAT_TEST_SERVER").has_value();
  if (!url || !is_a_test_server) throw std::runtime_error("run this through test_servers.py");
  auto store = remote::open(*url);
  store->remove(type, "key");
  return store;
}

struct ServerSubject {
  static constexpr bool writable = true;
  static constexpr bool lists = false;

  Store& holding(ArtifactType type, const std::vector<Entry>& entries) {
    store = emptied_server(type);
    for (const Entry& entry : entries) EXPECT_TRUE(store->put(type, entry));
    return *store;
  }

  std::shared_ptr<Store> store;
};

class OnServer : public ::testing::Test {
 protected:
  static constexpr ArtifactType type{"on_server"};
  std::shared_ptr<Store> store = emptied_server(type);
};

TEST_F(OnServer, PutIfAbsentKeepsTheFirst) {
  EXPECT_EQ(store->put_if_absent(type, {"key", std::string("first")}), PutResult::stored);
  EXPECT_EQ(store->put_if_absent(type, {"key", std::string("later")}), PutResult::already_there);
  EXPECT_EQ(store->get(type, "key")->content.view(), "first");
}

TEST_F(OnServer, ABatchComesBackInOrder) {
  std::vector<Key> keys;
  for (int i = 0; i < 70; ++i) {
    keys.emplace_back(std::to_string(i));
    if (i % 7 == 0) store->put(type, {keys.back(), keys.back().text()});
  }
  const auto entries = store->get_many(type, keys);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    EXPECT_EQ(entries.at(i) ? entries[i]->content.view() : "", i % 7 == 0 ? keys[i].text() : "");
  }
  EXPECT_TRUE(store->get_many(type, {}).empty());
}

TEST_F(OnServer, ALargeValueComesBackWholeButNotManyAtOnce) {
  const Entry large{"large", random_bytes(12 << 20)};
  EXPECT_TRUE(store->put(type, large));
  EXPECT_EQ(store->get(type, "large")->content, large.content);

  store->put(type, {"compressible", std::string(12 << 20, 'x')});
  for (const char* key : {"large", "compressible"}) {
    EXPECT_THAT([&] { store->get_many(type, std::vector<Key>(6, key)); },
                fails_with(ErrorCode::limit_exceeded, "over 64"));
  }
  EXPECT_TRUE(store->remove(type, "compressible"));
}

TEST_F(OnServer, AForkedChildLeavesItsParentsConnectionAlone) {
  store->put(type, {"key", std::string("content")});
  EXPECT_TRUE(Child([&] { return std::exchange(store, {})->contains(type, "key"); }).passed());
  EXPECT_TRUE(store->get(type, "key"));
}

TEST_F(OnServer, ALeaseHasOneHolderAndIsNotAChildsToEnd) {
  if (!store->offers_leases()) return;
  auto lease = store->try_lease(type, "key");
  ASSERT_TRUE(lease);
  EXPECT_TRUE(Child([&] { return std::exchange(lease, {}) != nullptr; }).passed());
  EXPECT_FALSE(store->try_lease(type, "key"));
  EXPECT_TRUE(store->try_lease(type, "other"));
  lease.reset();
  EXPECT_TRUE(store->try_lease(type, "key"));
}

}  // namespace

INSTANTIATE_TYPED_TEST_SUITE_P(OnServer, StoreContract, ServerSubject, );

}  // namespace preheat::testing
