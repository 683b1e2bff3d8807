#include "base/random.h"

#include <format>
#include <random>

namespace weir::inline base {

uint64_t Random::NextBits() {
  thread_local std::random_device device;
  const uint64_t high = device();
  return high << 32 | device();
}

std::string Random::NextUuid() {
  const uint64_t high = NextBits();
  const uint64_t low = NextBits();
  return std::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}", high >> 32, high >> 16 & 0xFFFF,
                     high & 0xFFF, low >> 50 | 0x8000, low & 0xFFFFFFFFFFFF);
}

}  // namespace weir::inline base
