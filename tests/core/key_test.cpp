#include <map>
#include <ranges>
#include <unordered_map>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <preheat/core/host.hpp>
#include <preheat/core/key_builder.hpp>
#include <preheat/detail/core/file.hpp>

#include "support/matchers.hpp"
#include "support/scratch.hpp"

namespace preheat::testing {
namespace {

using ::testing::MatchesRegex;

template <class T>
std::string key_with(const T& value) {
  return KeyBuilder("k").add("field", value).build().text();
}

TEST(Key, ABuiltKeyIsItsSubjectAndADigest) {
  const Key key = KeyBuilder("matmul").add("arch", 90).build();
  EXPECT_THAT(key.text(), MatchesRegex("matmul-[0-9a-f]{64}"));
  EXPECT_EQ(key.subject(), "matmul");
  EXPECT_EQ(key, Key(key.text()));
  EXPECT_EQ(Key("model-7").subject(), "model-7");
}

TEST(Key, OnlyShownValuesAreKeptAsText) {
  const Key key = KeyBuilder("k").add("source", "private text").add_shown("arch", 90).build();
  const auto fields = Key::from_record(key.record()).fields();
  ASSERT_EQ(fields.size(), 2);
  EXPECT_EQ(fields[0], (KeyField{"arch", digest_of(90), "90"}));
  EXPECT_EQ(fields[1].shown, std::nullopt);
  EXPECT_EQ(key.record().find("private text"), std::string::npos);
  EXPECT_EQ(key, KeyBuilder("k").add("source", "private text").add("arch", 90).build());
}

TEST(Key, OrderCountsOnlyAmongFieldsOfOneName) {
  EXPECT_EQ(KeyBuilder("k").add("a", 1).add("b", 2).build(),
            KeyBuilder("k").add("b", 2).add("a", 1).build());
  EXPECT_NE(KeyBuilder("k").add("flag", "-O0").add("flag", "-O2").build(),
            KeyBuilder("k").add("flag", "-O2").add("flag", "-O0").build());
}

TEST(Key, EqualValuesOfDifferentTypesGiveOneKey) {
  EXPECT_EQ(key_with(std::int8_t{-5}), key_with(-5LL));
  EXPECT_EQ(key_with(90), key_with(90UL));
  for (const std::string& other :
       {key_with(std::string("text")), key_with(std::string_view("text")),
        key_with(Bytes::copy_of("text"))}) {
    EXPECT_EQ(key_with("text"), other);
  }
}

/// As `llvm::StringRef` is.
struct ForeignText {
  std::string_view text;
  const char* begin() const { return text.begin(); }
  const char* end() const { return text.end(); }
};
struct FinalForeignText final : ForeignText {};

class TextWithPrivateMember : public ForeignText {
 public:
  int version = 0;

 private:
  friend boost::serialization::access;
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & text & version;
  }
};

struct TextWithFreeFunction : ForeignText {
  int version = 0;
};
template <class Archive>
void serialize(Archive& archive, TextWithFreeFunction& value, unsigned /*version*/) {
  archive & value.text & value.version;
}

struct TypedBuffer : std::vector<char> {
  int element_type = 0;
};
static_assert(!detail::ForeignBytes<TypedBuffer>, "its type would be left out of keys");

RC_GTEST_PROP(Key, AnyViewOfBytesHashesAsItsString, (const std::string& start)) {
  const std::string bytes = start + '\0' + "after a NUL";
  RC_ASSERT(key_with(ForeignText{bytes}) == key_with(bytes));
  RC_ASSERT(key_with(FinalForeignText{{bytes}}) == key_with(bytes));
  RC_ASSERT(key_with(std::ranges::subrange(bytes.begin(), bytes.end())) == key_with(bytes));
}

TEST(Key, ARangeOfBytesWithASerializeIsHashedByIt) {
  const auto version_counts = [](auto value) {
    const std::string before = key_with(value);
    ++value.version;
    return key_with(value) != before;
  };
  EXPECT_TRUE(version_counts(TextWithPrivateMember()));
  EXPECT_TRUE(version_counts(TextWithFreeFunction()));
}

TEST(Key, AFileCountsByItsContentAndNotItsName) {
  const Scratch scratch;
  const auto key_of_file = [&] {
    return KeyBuilder("k").add_file("field", scratch / "model").build().text();
  };
  EXPECT_THAT(key_of_file, fails_with(ErrorCode::not_found, "model"));
  for (const std::size_t size : {0, 100, 256 << 10, 1'000'001}) {
    const std::string content = random_bytes(size);
    write_file(scratch / "model", content);
    EXPECT_EQ(key_of_file(), key_with(content)) << size;
  }
  EXPECT_THAT([&] { digest_of_file(scratch.path()); }, fails_with(ErrorCode::io, "directory"));
}

TEST(Key, ValuesThatLookAlikeGiveDifferentKeys) {
  using Strings = std::vector<std::string>;
  const std::vector<std::string> keys = {
      key_with(1),
      key_with(1.0),
      key_with(true),
      key_with("1"),
      key_with(-1),
      key_with(~std::uint64_t{0}),
      key_with(0.0),
      key_with(-0.0),
      key_with(std::optional(1)),
      key_with(std::optional<int>()),
      key_with(std::vector{1}),
      key_with(Strings{"ab", "c"}),
      key_with(Strings{"a", "bc"}),
      key_with("a"),
      key_with("a\0"),
      key_with("a\0b"),
      key_with(std::chrono::seconds(1)),
      key_with(std::chrono::minutes(1)),
      key_with(std::variant<int, long>(1)),
      key_with(std::variant<int, long>(1L)),
  };
  EXPECT_EQ(std::set(keys.begin(), keys.end()).size(), keys.size());
}

TEST(Key, AnOverlongKeyIsRefused) {
  EXPECT_EQ(Key(std::string(limits::key_size, 'k')).text().size(), limits::key_size);
  EXPECT_THAT([] { return Key(std::string(limits::key_size + 1, 'k')); },
              fails_with(ErrorCode::limit_exceeded, "64.0 KiB"));
  const std::string shown(limits::key_fields_size, 'x');
  EXPECT_THAT([&] { KeyBuilder("k").add_shown("field", 0, shown).build(); },
              fails_with(ErrorCode::limit_exceeded, "16.0 MiB"));
}

TEST(Key, EachPartOfTheHostCounts) {
  const Host host = Host::current();
  ASSERT_FALSE(host.cpu_features.empty());
  EXPECT_THAT(host.libc, MatchesRegex("glibc [0-9.]+"));
  Host lesser = host;
  lesser.cpu_features.pop_back();
  Host older = host;
  older.libc = "glibc 2.17";
  EXPECT_NE(key_with(host), key_with(lesser));
  EXPECT_NE(key_with(host), key_with(older));
}

using Fields = std::map<std::string, std::vector<std::pair<int, std::string>>>;

Key key_of_fields(const Fields& fields) {
  KeyBuilder builder("k");
  for (const auto& [name, value] : fields) builder.add(name, value);
  return builder.build();
}

RC_GTEST_PROP(Key, KeysAreEqualOnlyIfTheirFieldsAre, ()) {
  // Tiny values make near misses common.
  const auto a = *rc::gen::resize(2, rc::gen::arbitrary<Fields>());
  const auto b = *rc::gen::resize(2, rc::gen::arbitrary<Fields>());
  RC_ASSERT((key_of_fields(a) == key_of_fields(b)) == (a == b));
}

RC_GTEST_PROP(Key, ChangingOneValueChangesTheKey, (Fields fields, const std::string& name)) {
  fields[name].emplace_back(0, "");
  const Key before = key_of_fields(fields);
  fields[name].back().second += *rc::gen::arbitrary<char>();
  RC_ASSERT(key_of_fields(fields) != before);
}

RC_GTEST_PROP(Key, UnorderedContainersHashAlikeInAnyOrder, (const std::map<int, int>& items)) {
  const std::unordered_map<int, int> forwards(items.begin(), items.end(), 7);
  const std::unordered_map<int, int> backwards(items.rbegin(), items.rend(), 1000);
  RC_ASSERT(key_with(forwards) == key_with(backwards));
}

}  // namespace
}  // namespace preheat::testing
