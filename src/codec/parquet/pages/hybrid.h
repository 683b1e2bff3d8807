#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "memory/byte_buffer.h"

// Parquet's mix of run-length encoding and bit packing, for levels and dictionary indices.
namespace weir::pq {

inline int BitsFor(size_t greatest) {
  return std::max(static_cast<int>(std::bit_width(greatest)), 1);
}

// Each number must fit in `width` bits, of which there are 1 to 32.
void EncodeHybrid(std::span<const uint32_t> numbers, int width, ByteBuffer& out);
// Encodes `number` repeated `count` times.
void EncodeHybridRun(uint32_t number, size_t count, int width, ByteBuffer& out);

// Reads untrusted bytes, which must outlive it.
class HybridDecoder {
 public:
  HybridDecoder() = default;
  // `width` is 0 to 32.
  HybridDecoder(std::string_view bytes, int width) : rest_(bytes), width_(width) {}

  // Fills `out`. False if the bytes end too soon.
  [[nodiscard]] bool Read(std::span<uint32_t> out);
  // Passes the next `count` numbers if it is cheap to see that they all are `number`.
  bool SkipRunOf(uint32_t number, size_t count);

 private:
  bool StartRun();
  void Unpack(std::span<uint32_t> out);

  std::string_view rest_;
  int width_ = 0;
  // Of the current run.
  size_t left_ = 0;
  bool is_packed_ = false;
  uint32_t repeated_ = 0;
  std::string_view packed_;  // From its start to the end of all bytes.
  size_t next_bit_ = 0;
};

}  // namespace weir::pq
