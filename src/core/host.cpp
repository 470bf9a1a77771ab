#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <preheat/detail/core/hardware.hpp>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

#include <fmt/format.h>

#include <preheat/core/host.hpp>
#include <preheat/detail/core/made_once.hpp>
#include <preheat/detail/core/text.hpp>

namespace preheat {
namespace {

#ifdef __x86_64__

// From CPUID, as compilers read it for -march=native. /proc/cpuinfo would miss what an old kernel
// has no name for, and would tell equal CPUs apart by their hypervisor and mitigations.
std::vector<std::string> cpu_features() {
  enum Register { eax, ebx, ecx, edx };
  struct Word {
    unsigned leaf;
    unsigned subleaf;
    Register in;
    std::string_view bits;
  };
  constexpr Word words[] = {
      {1, 0, ecx,
       "0:sse3 1:pclmulqdq 9:ssse3 12:fma 13:cx16 19:sse4_1 20:sse4_2 22:movbe 23:popcnt 25:aes "
       "27:osxsave 28:avx 29:f16c"},
      {7, 0, ebx,
       "3:bmi1 5:avx2 8:bmi2 16:avx512f 17:avx512dq 19:adx 21:avx512ifma 26:avx512pf "
       "27:avx512er 28:avx512cd 29:sha 30:avx512bw 31:avx512vl"},
      {7, 0, ecx,
       "1:avx512vbmi 6:avx512vbmi2 8:gfni 9:vaes 10:vpclmulqdq 11:avx512vnni 12:avx512bitalg "
       "14:avx512vpopcntdq 27:movdiri 28:movdir64b"},
      {7, 0, edx,
       "2:avx5124vnniw 3:avx5124fmaps 8:avx512vp2intersect 22:amx_bf16 23:avx512fp16 24:amx_tile "
       "25:amx_int8"},
      {7, 1, eax,
       "0:sha512 1:sm3 2:sm4 3:raoint 4:avxvnni 5:avx512bf16 7:cmpccxadd 21:amx_fp16 23:avxifma "
       "31:movrs"},
      {7, 1, edx,
       "4:avxvnniint8 5:avxneconvert 8:amx_complex 10:avxvnniint16 14:prefetchi 19:avx10 21:apx_f"},
      {0x80000001, 0, ecx, "0:lahf 5:lzcnt 6:sse4a 8:prefetchw 11:xop 16:fma4 21:tbm"},
  };

  std::vector<std::string> features;
  const auto add = [&](std::uint32_t word, std::string_view bits) {
    for (const std::string& bit : detail::split_list(bits, ' ')) {
      if ((word >> std::stoi(bit) & 1) != 0) features.push_back(bit.substr(bit.find(':') + 1));
    }
  };
  const auto has = [&](std::string_view name) { return std::ranges::count(features, name) != 0; };
  const auto cpuid = [](unsigned leaf, unsigned subleaf, Register in) {
    std::array<unsigned, 4> out{};
    __get_cpuid_count(leaf, subleaf, &out[eax], &out[ebx], &out[ecx], &out[edx]);
    return out[in];
  };

  for (const Word& word : words) add(cpuid(word.leaf, word.subleaf, word.in), word.bits);
  if (has("avx10")) features.push_back(fmt::format("avx10.{}", cpuid(0x24, 0, ebx) & 0xff));
  if (has("osxsave")) {
    // Wide registers are usable only if the kernel saves them.
    std::uint32_t saved = 0;
    asm("xgetbv" : "=a"(saved) : "c"(0) : "edx");
    add(saved, "2:os_ymm 7:os_zmm 18:os_tiles 19:os_apx");
  }
  return features;
}

#else

std::vector<std::string> cpu_features() {
  std::vector<std::string> features = {fmt::format("hwcap={:x}", getauxval(AT_HWCAP)),
                                       fmt::format("hwcap2={:x}", getauxval(AT_HWCAP2))};
  if (const int length = prctl(PR_SVE_GET_VL); length > 0) {
    features.push_back(fmt::format("sve{}", 8 * (length & PR_SVE_VL_LEN_MASK)));
  }
  return features;
}

#endif

Host describe_host() {
  utsname system{};
  uname(&system);
  std::array<char, 64> libc{};
  confstr(_CS_GNU_LIBC_VERSION, libc.data(), libc.size());
  Host host{system.machine, cpu_features(), system.sysname, libc.data()};
  std::ranges::sort(host.cpu_features);
  return detail::as_compilers_see(host);
}

/// Clears bits in a feature that reads `NAME=HEX`.
void clear_bits(std::string& feature, std::string_view name, std::initializer_list<int> bits) {
  if (!feature.starts_with(name)) return;
  std::uint64_t word = 0;
  std::from_chars(feature.data() + name.size(), feature.data() + feature.size(), word, 16);
  for (const int bit : bits) word &= ~(std::uint64_t{1} << bit);
  feature = fmt::format("{}{:x}", name, word);
}

}  // namespace

Host detail::as_compilers_see(Host host) {
  std::erase(host.cpu_features, "rdrand");
  std::erase(host.cpu_features, "rdseed");
  if (host.architecture != "aarch64") return host;
  for (std::string& feature : host.cpu_features) {
    // evtstrm, cpuid, dit, ssbs, sb, paca and pacg; then dgh, rng, bti, mte, ecv, mte3 and wfxt.
    clear_bits(feature, "hwcap=", {2, 11, 24, 28, 29, 30, 31});
    clear_bits(feature, "hwcap2=", {15, 16, 17, 18, 19, 22, 31});
  }
  return host;
}

const Host& Host::current() {
  return detail::made_once([] { return new Host(describe_host()); });
}

}  // namespace preheat
