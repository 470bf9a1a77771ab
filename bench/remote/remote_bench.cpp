// run.py starts the Redis server that these need, and names it in REDIS_PORT and REDIS_PASSWORD.

#include <hiredis/hiredis.h>

#include <preheat/bundle/signature.hpp>
#include <preheat/detail/core/environment.hpp>
#include <preheat/detail/core/file.hpp>
#include <preheat/remote/remote.hpp>

#include "delay_line.hpp"
#include "remote/url.hpp"
#include "support/compare.hpp"
#include "support/scratch.hpp"

namespace preheat::bench {
namespace {

constexpr auto type = ArtifactType::inductor;

int redis_port() { return std::stoi(detail::environment("REDIS_PORT").value()); }
std::string redis_password() { return detail::environment("REDIS_PASSWORD").value(); }

std::string url_of(int port) {
  return fmt::format("redis://:{}@127.0.0.1:{}", detail::percent_encode(redis_password()), port);
}

void expect(bool promise) {
  if (!promise) throw std::runtime_error("a value did not arrive");
}

/// Real machine code, which compresses as kernels do: pieces of this program, from its middle.
Bytes machine_code(std::size_t size, std::size_t index) {
  static const Bytes program = read_file("/proc/self/exe");
  return program.slice(program.size() / 4 + index * 64, size);
}

/// Publishes `count` entries, and gives their keys.
std::vector<Key> published(std::size_t count, std::size_t size, const Config& config = {}) {
  const auto store = remote::open(url_of(redis_port()), config);
  std::vector<Key> keys;
  for (std::size_t i = 0; i < count; ++i) {
    keys.push_back(KeyBuilder("kernel").add("index", i).add("size", size).build());
    expect(store->put(type, {keys.back(), machine_code(size, i)}));
  }
  return keys;
}

/// A host with an empty cache.
struct FreshHost {
  explicit FreshHost(const std::string& url, std::vector<std::filesystem::path> trust = {})
      : manager({.dir = folder.path(), .trust = std::move(trust), .remote = url}) {
    remote::attach(manager);
  }

  testing::Scratch folder;
  ArtifactManager manager;
};

void redis_hit(benchmark::State& state) {
  constexpr std::size_t size = 32 << 10;
  const std::vector<Key> keys = published(state.max_iterations, size);
  const std::unique_ptr<redisContext, decltype(&redisFree)> bare(
      redisConnect("127.0.0.1", redis_port()), redisFree);
  const auto command = [&](auto... words) {
    return std::shared_ptr<redisReply>(static_cast<redisReply*>(redisCommand(bare.get(), words...)),
                                       freeReplyObject);
  };
  command("AUTH %s", redis_password().c_str());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    command("SET %s %b", keys[i].text().c_str(), machine_code(size, i).data(), size);
  }

  FreshHost ours(url_of(redis_port()));
  FreshHost beside("");
  auto our_key = keys.begin();
  auto other_key = keys.begin();
  const auto bare_hit = [&](const Key& key) {
    const auto reply = command("GET %s", key.text().c_str());
    expect(reply->len == size && beside.manager.put(type, key, Bytes({reply->str, size}, reply)));
  };
  compare(
      state,
      [&] { return seconds_of([&] { expect(ours.manager.get(type, *our_key++).has_value()); }); },
      [&] { return seconds_of([&] { bare_hit(*other_key++); }); });
}
BENCHMARK(redis_hit)->Iterations(1000);

void signed_hit(benchmark::State& state) {
  constexpr std::size_t size = 32 << 10;
  const testing::Scratch folder;
  PrivateKey::generate().write_pair(folder / "key");
  published(state.max_iterations, size, {.signing_key = folder / "key"});
  const std::vector<Key> keys = published(state.max_iterations, size);

  const auto hits_of = [&](FreshHost& host) {
    return [&host, &keys, next = std::make_shared<std::size_t>()] {
      return seconds_of([&] { expect(host.manager.get(type, keys[(*next)++]).has_value()); });
    };
  };
  FreshHost trusting(url_of(redis_port()), {folder / "key.pub"});
  FreshHost plain(url_of(redis_port()));
  compare(state, hits_of(trusting), hits_of(plain));
}
BENCHMARK(signed_hit)->Iterations(1000);

void prefetch(benchmark::State& state) {
  const std::vector<Key> keys = published(1000, state.range(0));
  const std::string url = url_of(start_delay_line(redis_port(), std::chrono::milliseconds(1)));
  compare(
      state,
      [&] {
        FreshHost host(url);
        return seconds_of([&] { expect(host.manager.prefetch(type, keys).empty()); });
      },
      [&] {
        FreshHost host(url);
        return seconds_of([&] {
          for (const Key& key : keys) expect(host.manager.get(type, key).has_value());
        });
      });
}
BENCHMARK(prefetch)->Arg(4 << 10)->Arg(32 << 10)->Iterations(5);

}  // namespace
}  // namespace preheat::bench
