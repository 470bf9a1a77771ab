#include <preheat/core/shared_library.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/detail/core/folder.hpp>

#include "samples.hpp"
#include "support/matchers.hpp"

namespace preheat::testing {
namespace {

int answer_of(const SharedLibrary& library) { return library.function<int()>("answer")(); }

TEST(SharedLibrary, IsNeverOneThatWasLoadedBefore) {
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(answer_of(SharedLibrary(read_file(ANSWER_1))), 1);
    EXPECT_EQ(answer_of(SharedLibrary(read_file(ANSWER_2))), 2);
  }
}

TEST(SharedLibrary, EachLoadHasItsOwnStatics) {
  std::vector<SharedLibrary> libraries;
  std::vector<int> counts;
  for (const char* path : {ANSWER_1, ANSWER_2, ANSWER_1, ANSWER_2}) {
    counts.push_back(libraries.emplace_back(read_file(path)).function<int()>("count")());
  }
  EXPECT_THAT(counts, ::testing::ElementsAre(11, 21, 11, 21));
  EXPECT_EQ(libraries[0].function<int()>("count")(), 12);
}

TEST(SharedLibrary, ManyAreLoadedAtOnceAndHoldNoDescriptor) {
  const std::size_t descriptors = detail::list_folder("/proc/self/fd").size();
  std::vector<SharedLibrary> libraries;
  libraries.reserve(50);
  for (int i = 0; i < 50; ++i) libraries.emplace_back(read_file(i % 2 == 0 ? ANSWER_1 : ANSWER_2));
  for (int i = 0; i < 50; ++i) EXPECT_EQ(answer_of(libraries[i]), 1 + i % 2);
  EXPECT_EQ(detail::list_folder("/proc/self/fd").size(), descriptors);
}

TEST(SharedLibrary, SaysWhyItCannotLoadOrFind) {
  EXPECT_THAT([] { return SharedLibrary(Bytes(std::string(100, 'x'))); },
              fails_with(ErrorCode::wrong_format, "of 100 B: invalid ELF header"));
  EXPECT_THAT([] { return SharedLibrary(Bytes()); }, fails_with(ErrorCode::wrong_format));
  EXPECT_THAT([] { SharedLibrary(read_file(ANSWER_2)).function<int()>("question"); },
              fails_with(ErrorCode::not_found, "question"));
}

TEST(SharedLibrary, NeverAnswersWithAFunctionOfALibraryThatItDependsOn) {
  EXPECT_THAT([] { SharedLibrary(read_file(ANSWER_2)).function<double(double)>("exp"); },
              fails_with(ErrorCode::not_found, "exp"));
}

struct Native {
  using Config = Size;

  explicit Native(const Bytes& bytes) : image(bytes), library(bytes) {}
  OperatorFiles files() const { return {{"library.so", image}}; }

  Bytes image;
  SharedLibrary library;
};

TEST(SharedLibrary, OfAnOperatorIsCalledAfterItsEntryIsEvicted) {
  const Scratch scratch;
  const auto padded = [](const char* path) {
    std::string image(read_file(path).view());
    image.resize(4'000'000);
    return std::make_shared<Native>(image);
  };
  ArtifactManager manager({.dir = scratch.path(), .max_size = 6'000'000});
  OperatorCache cache(manager);
  cache.register_type<Native>("native", "1", [](const Size& /*size*/, const OperatorFiles& files) {
    return std::make_shared<Native>(files.at("library.so"));
  });
  cache.add({1}, padded(ANSWER_2));
  cache.clear();
  const auto cached = cache.get<Native>({1});
  ASSERT_NE(cached, nullptr);

  cache.add({2}, padded(ANSWER_1));
  cache.clear();
  ASSERT_FALSE(cache.contains<Native>({1}));
  EXPECT_EQ(answer_of(cached->library), 2);
  EXPECT_EQ(answer_of(cache.get<Native>({2})->library), 1);
}

}  // namespace
}  // namespace preheat::testing
