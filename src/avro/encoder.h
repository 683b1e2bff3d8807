#pragma once

#include <arrow/array/data.h>

#include "avro/plan.h"
#include "memory/byte_buffer.h"

namespace weir::avro {

// Appends one value of `array`, whose type must be what ToArrowField gives for the step's schema,
// and whose values must be ones that the schema allows.
void EncodeValue(const Step& step, const arrow::ArraySpan& array, int64_t row, ByteBuffer& out);

}  // namespace weir::avro
