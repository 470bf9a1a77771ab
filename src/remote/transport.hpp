#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <preheat/detail/store/streaming_store.hpp>

#include "body.hpp"
#include "server.hpp"
#include "url.hpp"

namespace preheat::detail {

struct ValueRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  std::uint64_t end() const noexcept { return offset + size; }
};

/// Takes bytes of a value. Those of one range come in order, but may start over after a failure.
using ByteSink = Download::WriteAt;

/// The first bytes of a value, which for most values are all of it.
struct ValueStart {
  Bytes bytes{};
  bool is_whole = true;
};

/// Told why a lease could not be renewed, from the renewing thread.
using LeaseComplaint = std::function<void(std::string_view cause)>;

/// One protocol's way to a server that maps names to values. Every call may come from any thread,
/// and throws a `ServerFailure` for the server's troubles.
class Transport {
 public:
  virtual ~Transport() = default;

  Server& server() noexcept { return server_; }
  const Server& server() const noexcept { return server_; }

  /// Where the values lie. Holds no secret.
  virtual std::string address() const = 0;

  /// One result for each name, in their order; nothing where there is no value.
  virtual std::vector<std::optional<ValueStart>> read_starts(
      std::span<const std::string> names) = 0;

  /// Reads ranges that adjoin, perhaps several at once. Leaves out what the value does not have.
  virtual void read(const std::string& name, std::span<const ValueRange> ranges,
                    const ByteSink& sink) = 0;

  virtual PutResult write(const std::string& name, const Body& value) = 0;
  /// As `write`, unless the name has a value.
  virtual PutResult create(const std::string& name, const Body& value) = 0;
  virtual bool exists(const std::string& name) = 0;
  virtual bool erase(const std::string& name) = 0;

  /// Nothing if the protocol has no leases.
  virtual std::optional<std::chrono::milliseconds> lease_term() const { return std::nullopt; }
  /// Null while another holds it.
  virtual std::unique_ptr<Lease> try_lease(const std::string& /*name*/,
                                           const LeaseComplaint& /*complain*/) {
    return std::make_unique<Lease>();
  }

 protected:
  /// Takes the options that every protocol has.
  Transport(Url& url, std::chrono::milliseconds usual_timeout, std::uint64_t usual_max_size)
      : server_{url.origin(), url.take_duration("timeout").value_or(usual_timeout),
                url.take_size("max_size").value_or(usual_max_size)} {}

 private:
  Server server_;
};

inline constexpr std::chrono::seconds lookup_timeout{1};

std::unique_ptr<Transport> open_redis(Url& url);

}  // namespace preheat::detail
