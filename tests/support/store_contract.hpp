#pragma once

#include <map>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include <preheat/core/key_builder.hpp>
#include <preheat/store/store.hpp>

#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::testing {

/// What every `Store` promises. Instantiate it with a class that has:
///
///   Store& holding(ArtifactType, const std::vector<Entry>&);   // once for each test
///   static constexpr bool writable;
///   static constexpr bool lists = false;                        // only if it has no `list`
template <class Subject>
class StoreContract : public ::testing::Test {
 protected:
  Store& holding(const std::vector<Entry>& entries) { return subject.holding(type, entries); }

  static Entry text_entry(const Key& key, std::string content) { return {key, std::move(content)}; }

  static std::optional<Bytes> content_in(Store& store, const Key& key) {
    const auto entry = store.get(type, key);
    return entry ? std::optional(entry->content) : std::nullopt;
  }

  static constexpr bool lists = !requires { requires !Subject::lists; };
  static constexpr ArtifactType type{"contract"};
  Subject subject;
};

TYPED_TEST_SUITE_P(StoreContract);

TYPED_TEST_P(StoreContract, AnEntryComesBackWholeByItsText) {
  const Key key = KeyBuilder("matmul").add_shown("arch", 90).build();
  const Entry put{key, random_bytes(100'000), std::string("notes"), std::chrono::seconds(3)};
  const auto got = this->holding({put}).get(this->type, key.text());
  ASSERT_TRUE(got);
  EXPECT_EQ(got->key.fields(), key.fields());
  EXPECT_EQ(got->content, put.content);
  EXPECT_EQ(got->metadata, put.metadata);
  EXPECT_EQ(got->compile_time, put.compile_time);
}

TYPED_TEST_P(StoreContract, AnotherKeyOrTypeIsAMiss) {
  Store& store = this->holding({this->text_entry("key", "content")});
  EXPECT_TRUE(store.contains(this->type, "key"));
  EXPECT_TRUE(store.peek(this->type, "key"));
  EXPECT_FALSE(store.get(this->type, "other"));
  EXPECT_FALSE(store.contains(this->type, "other"));
  EXPECT_FALSE(store.get(ArtifactType("contract_2"), "key"));
  EXPECT_TRUE(store.list(ArtifactType("contract_2")).empty());
}

TYPED_TEST_P(StoreContract, AnyKeyWorksAndEmptyContentIsAHit) {
  std::vector<Entry> entries = {{"empty"}};
  for (const std::string& key :
       {std::string(), std::string("../x"), std::string("/a/b"), std::string("größe 核?#%*"),
        std::string("case"), std::string("CASE"), std::string("a\0\r\nb", 5),
        std::string(60'000, 'k')}) {
    entries.push_back(this->text_entry(key, "for " + key));
  }
  Store& store = this->holding(entries);
  for (const Entry& entry : entries) EXPECT_EQ(this->content_in(store, entry.key), entry.content);
}

TYPED_TEST_P(StoreContract, ListsKeysWithSizes) {
  Store& store = this->holding({this->text_entry("a", "1"), this->text_entry("b", "22")});
  std::map<std::string, std::uint64_t> listed;
  for (const EntryInfo& entry : store.list(this->type)) listed[entry.key.text()] = entry.size;
  const decltype(listed) all = {{"a", 1}, {"b", 2}};
  EXPECT_EQ(listed, this->lists ? all : decltype(listed)());
}

TYPED_TEST_P(StoreContract, ListsTheKeysOfOneSubject) {
  const auto built = [](const char* name, int n) { return KeyBuilder(name).add("n", n).build(); };
  Store& store = this->holding({{built("mm", 1)},
                                {built("mm", 2)},
                                {"mm"},
                                {"mm-7"},
                                {built("mm-big", 1)},
                                {built("m", 1)}});
  std::set<std::string> listed;
  for (const EntryInfo& entry : store.list_subject(this->type, "mm"))
    listed.insert(entry.key.text());
  const std::set<std::string> all = {"mm", built("mm", 1).text(), built("mm", 2).text()};
  EXPECT_EQ(listed, this->lists ? all : std::set<std::string>());
}

TYPED_TEST_P(StoreContract, PutReplacesAndRemoveRemovesUnlessReadOnly) {
  constexpr bool writable = TypeParam::writable;
  Store& store = this->holding({this->text_entry("key", "old")});
  EXPECT_EQ(store.put(this->type, this->text_entry("key", "young")), writable);
  EXPECT_THAT(this->content_in(store, "key"), is_hit(writable ? "young" : "old"));
  EXPECT_EQ(store.remove(this->type, "key"), writable);
  EXPECT_EQ(store.contains(this->type, "key"), !writable);
  EXPECT_FALSE(store.remove(this->type, "key"));
}

TYPED_TEST_P(StoreContract, ReadersNeverSeeAMixOfTwoPuts) {
  const std::vector<Entry> versions = {this->text_entry("key", random_bytes(50'000, 1)),
                                       this->text_entry("key", random_bytes(60'000, 2))};
  Store& store = this->holding({versions[0]});
  std::vector<std::jthread> threads;
  threads.reserve(versions.size());
  for (const Entry& version : versions) {
    threads.emplace_back([&] {
      for (int round = 0; round < 10; ++round) {
        store.put(this->type, version);
        const auto content = this->content_in(store, "key");
        EXPECT_TRUE(content == versions[0].content || content == versions[1].content);
      }
    });
  }
}

REGISTER_TYPED_TEST_SUITE_P(StoreContract, AnEntryComesBackWholeByItsText, AnotherKeyOrTypeIsAMiss,
                            AnyKeyWorksAndEmptyContentIsAHit, ListsKeysWithSizes,
                            ListsTheKeysOfOneSubject, PutReplacesAndRemoveRemovesUnlessReadOnly,
                            ReadersNeverSeeAMixOfTwoPuts);

}  // namespace preheat::testing
