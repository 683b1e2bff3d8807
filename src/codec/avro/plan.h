#pragma once

#include <arrow/array/data.h>

#include <string>
#include <vector>

#include "codec/avro/binary.h"
#include "codec/avro/schema.h"
#include "memory/byte_buffer.h"

namespace weir::avro {

// What the encoder and decoder do for one value, worked out once for a schema.
struct Step {
  Kind kind = Kind::kNull;  // Never a union; a string is kBytes.
  bool decimal = false;
  int value_branch = -1;
  int null_branch = -1;
  int size = 0;
  std::vector<std::string> symbols;
  // As Arrow nests them: a map's one child is a record of key and value.
  std::vector<Step> children;
};

// Refuses empty records within the schema, as Parquet does. So every value of a column takes a byte
// or more, and the work of reading a record is bounded by its size.
Result<Step> Compile(const Schema& schema);

// Reads the union branch, if there is one.
inline bool ReadIsNull(const Step& step, Reader& in) {
  if (step.value_branch < 0) return false;
  const int64_t branch = in.Long();
  if (branch == step.value_branch) return false;
  if (branch != step.null_branch || branch < 0) in.Fail();
  return true;
}

// Passes over a value whose union branch has been read.
void SkipBare(const Step& step, Reader& in);

inline void Skip(const Step& step, Reader& in) {
  if (!ReadIsNull(step, in)) SkipBare(step, in);
}

// Appends one value of `array`, whose type must be what ToArrowField gives for the step's schema,
// and whose values must be ones that the schema allows.
void EncodeValue(const Step& step, const arrow::ArraySpan& array, int64_t row, ByteBuffer& out);

}  // namespace weir::avro
