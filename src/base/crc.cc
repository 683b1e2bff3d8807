#include "base/crc.h"

#include <libdeflate.h>

#include <format>

namespace weir {

uint32_t Crc32(std::string_view bytes, uint32_t so_far) {
  // For a null pointer, libdeflate starts afresh.
  return bytes.empty() ? so_far : libdeflate_crc32(so_far, bytes.data(), bytes.size());
}

std::string Hex32(uint32_t number) { return std::format("{:08x}", number); }

}  // namespace weir
