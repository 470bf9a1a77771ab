#include <list>
#include <map>
#include <set>
#include <sstream>
#include <unordered_map>

#include <boost/archive/text_iarchive.hpp>
#include <boost/archive/text_oarchive.hpp>
#include <boost/serialization/base_object.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/vector.hpp>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <preheat/core/archive/hashing.hpp>
#include <preheat/core/archive/in.hpp>
#include <preheat/core/archive/out.hpp>

#include "support/matchers.hpp"

namespace preheat::testing {
namespace {

struct Tile {
  int rows = 0;
  bool operator==(const Tile&) const = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& BOOST_SERIALIZATION_NVP(rows);
  }
};

class Schedule : public Tile {
 public:
  Schedule() = default;
  explicit Schedule(const std::string& name)
      : Tile{64}, stages_{{name, {1.5, -2}}}, code_(std::string("a\0b", 3)) {}
  bool operator==(const Schedule&) const = default;

 private:
  friend boost::serialization::access;
  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& boost::serialization::base_object<Tile>(*this) & stages_ & code_;
  }

  std::map<std::string, std::vector<double>> stages_;
  Bytes code_;
};

/// `Tile`, as a later release of a program has it.
struct LaterTile {
  int rows = 0;
  int columns = 7;

  template <class Archive>
  void save(Archive& archive, unsigned /*version*/) const {
    archive << rows << columns;
  }
  template <class Archive>
  void load(Archive& archive, unsigned version) {
    archive >> rows;
    if (version >= 1) archive >> columns;
  }
  BOOST_SERIALIZATION_SPLIT_MEMBER()
};

}  // namespace
}  // namespace preheat::testing

BOOST_CLASS_VERSION(preheat::testing::LaterTile, 1)

namespace preheat::testing {
namespace {

struct Tree {
  std::vector<Tree> branches;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & branches;
  }
};

struct ScaledList : std::vector<int> {
  int scale = 1;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive& static_cast<std::vector<int>&>(*this) & scale;
  }
};

TEST(Archive, OneSerializeServesOurArchivesAndBoosts) {
  const Schedule schedule("load");
  EXPECT_EQ(decode<Schedule>(encode(schedule)), schedule);
  EXPECT_EQ(digest_of(schedule), digest_of(Schedule("load")));
  EXPECT_NE(digest_of(schedule), digest_of(Schedule("store")));

  std::stringstream text;
  boost::archive::text_oarchive(text) << schedule;
  Schedule loaded;
  boost::archive::text_iarchive(text) >> loaded;
  EXPECT_EQ(loaded, schedule);
}

TEST(Archive, TheEncodingIsFixedWidthLittleEndian) {
  using namespace std::string_literals;
  EXPECT_EQ(encode(std::uint16_t{0x0102}, "hi"s, std::optional(true), Tile{-2}),
            "\x02\x01"
            "\x02\0\0\0\0\0\0\0hi"
            "\x01\x01"
            "\0\0\0\0\xfe\xff\xff\xff"s);
}

TEST(Archive, AClassReadsItsEarlierVersionsAndRefusesLaterOnes) {
  const auto later = decode<LaterTile>(encode(Tile{3}));
  EXPECT_EQ(std::pair(later.rows, later.columns), std::pair(3, 7));
  EXPECT_EQ(decode<LaterTile>(encode(LaterTile{3, 4})).columns, 4);
  EXPECT_THAT([&] { decode<Tile>(encode(later)); }, fails_with(ErrorCode::unsupported_version));
}

TEST(Archive, AClassThatDerivesFromAContainerKeepsItsOwnMembers) {
  ScaledList doubled;
  doubled.scale = 2;
  EXPECT_NE(digest_of(doubled), digest_of(ScaledList()));
  EXPECT_EQ(decode<ScaledList>(encode(doubled)).scale, 2);
}

TEST(Archive, ACountIsNeverTrusted) {
  const std::string huge = encode(std::uint64_t{1} << 60, 0);
  EXPECT_THAT([&] { decode<std::string>(huge); }, fails_with(ErrorCode::truncated));
  EXPECT_THAT([&] { decode<std::vector<double>>(huge); }, fails_with(ErrorCode::truncated));
  EXPECT_THAT([&] { decode<std::vector<std::monostate>>(huge); }, fails_with(ErrorCode::truncated));
}

TEST(Archive, NestingIsBounded) {
  std::string endless;
  for (int i = 0; i < 100'000; ++i) endless += encode(std::uint32_t{0}, std::uint64_t{1});
  EXPECT_THAT([&] { decode<Tree>(endless); }, fails_with(ErrorCode::limit_exceeded, "200"));
}

TEST(Archive, UnorderedContainersEncodeAlikeWhateverTheirBuckets) {
  using Table = std::unordered_map<int, std::string>;
  const Table few({{1, "a"}, {20, "b"}, {300, "c"}}, 2);
  const Table many({{300, "c"}, {20, "b"}, {1, "a"}}, 5000);
  EXPECT_EQ(encode(few), encode(many));
  EXPECT_EQ(decode<Table>(encode(few)), few);
}

using Mixed = std::tuple<std::vector<bool>, std::map<std::string, std::list<std::int16_t>>,
                         std::array<std::uint8_t, 3>, double>;

RC_GTEST_PROP(Archive, ValuesRoundTripAndNoPartOfThemDoes, (const Mixed& mixed, bool filled)) {
  using Value = std::variant<std::monostate, std::optional<Mixed>>;
  const Value value = filled ? Value(mixed) : Value();
  const std::string bytes = encode(value);
  RC_ASSERT(encode(decode<Value>(bytes)) == bytes);
  RC_ASSERT(digest_of(decode<Value>(bytes)) == digest_of(value));
  const std::string part = bytes.substr(0, *rc::gen::inRange<std::size_t>(0, bytes.size()));
  RC_ASSERT_THROWS_AS(decode<Value>(part), Error);
}

TEST(Digest, MatchesThePublishedValues) {
  EXPECT_EQ(sha256("abc").hex(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  Sha256 pieces;
  for (int i = 0; i < 10'000; ++i) pieces.update(std::string(100, 'a'));
  EXPECT_EQ(pieces.finish().hex(),
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
  EXPECT_EQ(checksum_of("").hex(), "99aa06d3014798d86001c324468d497f");
}

}  // namespace
}  // namespace preheat::testing
