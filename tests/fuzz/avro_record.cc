// The input is a schema's JSON, a newline and a record. No length has to be kept right, so
// mutations get further than in a container or a log.

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "codec/avro/arrow_types.h"
#include "codec/avro/container.h"
#include "codec/avro/decoder.h"
#include "fuzz.h"

namespace weir {
namespace {

// Twice, since a decoder is used again after Finish.
Status Decode(const avro::Schema& schema, const arrow::Schema& wanted, std::string_view record) {
  ARROW_ASSIGN_OR_RAISE(const auto decoder,
                        avro::RecordDecoder::Make(schema, wanted, arrow::default_memory_pool()));
  for (int round = 0; round < 2; ++round) {
    ARROW_RETURN_NOT_OK(decoder->Decode(record));
    ARROW_ASSIGN_OR_RAISE(const auto batch, decoder->Finish());
    fuzz::RequireOk(batch->ValidateFull());
  }
  return Status::OK();
}

}  // namespace
}  // namespace weir

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weir;
  const std::string_view input = fuzz::AsText(data, size);
  const size_t newline = input.find('\n');
  if (newline == std::string_view::npos) return -1;
  const auto schema = avro::ParseSchema(input.substr(0, newline));
  if (!schema.ok()) return -1;
  const std::string_view record = input.substr(newline + 1);
  fuzz::RequireOkOrRefused(avro::ReadRecord(**schema, record).status());

  const auto columns = avro::ToArrowSchema(**schema);
  if (!columns.ok() || (*columns)->num_fields() == 0) return 0;
  fuzz::RequireOkOrRefused(Decode(**schema, **columns, record));
  const arrow::Schema last_only({(*columns)->fields().back()});
  fuzz::RequireOkOrRefused(Decode(**schema, last_only, record));
  return 0;
}
