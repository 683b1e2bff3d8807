#pragma once

#include <arrow/util/endian.h>

#include <cstring>
#include <string>

namespace weir {

template <typename Integer>
Integer LoadBigEndian(const void* at) {
  Integer value;
  std::memcpy(&value, at, sizeof value);
  return arrow::bit_util::FromBigEndian(value);
}

template <typename Integer>
void StoreBigEndian(Integer value, void* at) {
  value = arrow::bit_util::ToBigEndian(value);
  std::memcpy(at, &value, sizeof value);
}

template <typename Integer>
void AppendBigEndian(Integer value, std::string& out) {
  out.resize(out.size() + sizeof value);
  StoreBigEndian(value, out.data() + out.size() - sizeof value);
}

}  // namespace weir
