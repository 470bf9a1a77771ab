#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <preheat/core/bytes.hpp>
#include <preheat/core/digest.hpp>
#include <preheat/detail/core/mapping.hpp>

namespace preheat::detail {

/// Bytes to send, in segments that share the memory or the mapped files that they came from.
class Body {
 public:
  /// Goes through a body once, and releases the pages of each segment that it leaves behind.
  class Reader {
   public:
    explicit Reader(const Body& body) : body_(&body) {}
    ~Reader() { release_pages(segment_); }
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;

    /// The next bytes, at most `most` of them. Empty only at the end.
    std::string_view next(std::size_t most = SIZE_MAX) {
      if (taken_ == segment_.size() && next_ < body_->segments_.size()) {
        release_pages(std::exchange(segment_, body_->segments_[next_++].view()));
        taken_ = 0;
      }
      const std::string_view some = segment_.substr(taken_, most);
      taken_ += some.size();
      return some;
    }

    void rewind() {
      release_pages(std::exchange(segment_, {}));
      next_ = taken_ = 0;
    }

   private:
    const Body* body_;
    std::string_view segment_;
    std::size_t next_ = 0;
    std::size_t taken_ = 0;
  };

  Body() = default;
  explicit Body(const Bytes& bytes) { append(bytes); }

  void append(const Bytes& bytes) {
    constexpr std::size_t longest_segment = 2 << 20;
    for (std::size_t at = 0; at < bytes.size(); at += longest_segment) {
      segments_.push_back(bytes.slice(at, longest_segment));
    }
    size_ += bytes.size();
  }

  void append(const Body& other) {
    for (const Bytes& segment : other.segments_) append(segment);
  }

  std::uint64_t size() const noexcept { return size_; }

  /// The body in parts of `part_size` bytes, and a last one that may be shorter.
  std::vector<Body> split(std::uint64_t part_size) const {
    std::vector<Body> parts;
    for (Bytes rest : segments_) {
      while (!rest.empty()) {
        if (parts.empty() || parts.back().size() == part_size) parts.emplace_back();
        const Bytes taken = rest.slice(0, part_size - parts.back().size());
        parts.back().append(taken);
        rest = rest.slice(taken.size());
      }
    }
    return parts;
  }

  std::string joined() const {
    std::string whole;
    whole.reserve(size_);
    for (const Bytes& segment : segments_) whole += segment.view();
    return whole;
  }

  Digest digest() const {
    Sha256 hash;
    Reader reader(*this);
    for (auto some = reader.next(); !some.empty(); some = reader.next()) hash.update(some);
    return hash.finish();
  }

 private:
  std::vector<Bytes> segments_;
  std::uint64_t size_ = 0;
};

}  // namespace preheat::detail
