#include <algorithm>
#include <bit>
#include <memory>

#include <zstd.h>

#include <preheat/detail/core/compression.hpp>

namespace preheat::detail {

std::optional<Bytes> compress(std::string_view data, int level) {
  if (level == 0) return std::nullopt;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();

  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  // A window of 4 MiB lets the end of a bundle's block refer to its start.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_windowLog, 22);

  std::size_t size = 0;
  const Bytes frame = Bytes::create(data.size() - data.size() / 32, [&](std::span<char> out) {
    size = ZSTD_compress2(context.get(), out.data(), out.size(), data.data(), data.size());
  });
  if (ZSTD_isError(size) != 0 || size >= data.size()) return std::nullopt;
  return frame.slice(0, size);
}

bool decompress(std::string_view frame, std::span<char> out) {
  return ZSTD_decompress(out.data(), out.size(), frame.data(), frame.size()) == out.size();
}

}  // namespace preheat::detail
