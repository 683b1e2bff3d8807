// The input is an HFile of the metadata table, but without the zeros that pad its trailer.

#include <arrow/buffer.h>
#include <arrow/io/memory.h>

#include "codec/hfile/layout.h"
#include "codec/hfile/reader.h"
#include "fuzz.h"
#include "hudi/metadata/metadata_record.h"

namespace weir {
namespace {

Status DrainHFile(std::string bytes) {
  ARROW_ASSIGN_OR_RAISE(hfile::Reader reader,
                        hfile::Reader::Open(arrow::io::BufferReader::FromString(std::move(bytes)),
                                            arrow::default_memory_pool()));
  const Result<hudi::ListingCodec> codec = hudi::ListingCodec::Make(reader.schema());
  fuzz::RequireOkOrRefused(codec.status());
  for (std::string last;;) {
    ARROW_ASSIGN_OR_RAISE(const auto cell, reader.Next());
    if (!cell) return Status::OK();
    fuzz::Require(cell->key >= last, "a key descends");
    last = cell->key;
    if (!codec.ok()) continue;
    fuzz::RequireOkOrRefused(codec->Decode(cell->value, [](std::string_view, int64_t size) {
      fuzz::Require(size >= hudi::kRemoved, "a size is negative");
    }));
  }
}

}  // namespace
}  // namespace weir

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace weir;
  std::string bytes(fuzz::AsText(data, size));
  if (const size_t trailer = bytes.rfind(hfile::kTrailerMagic); trailer != std::string::npos) {
    bytes.resize(trailer + hfile::kTrailerBytes - 1);
    bytes += char{hfile::kVersion};
  }
  fuzz::RequireOkOrRefused(DrainHFile(std::move(bytes)));
  return 0;
}
