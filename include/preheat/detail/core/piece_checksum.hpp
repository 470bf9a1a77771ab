#pragma once

#include <memory>
#include <string_view>

#include <preheat/core/api.hpp>
#include <preheat/core/digest.hpp>

namespace preheat::detail {

/// `checksum_of` for up to 4 MiB that come in parts.
class PREHEAT_API PieceChecksum {
 public:
  PieceChecksum();

  void update(std::string_view data);
  Checksum finish() const;

 private:
  std::shared_ptr<void> state_;
};

}  // namespace preheat::detail
