#pragma once

#include "codec/parquet/pages/chunk_encoder.h"
#include "codec/parquet/pages/stored_pages.h"
#include "codec/parquet/reader.h"

namespace weir::pq {

// The pages that another file can take over without decoding them, and their rows.
struct CopiedPages {
  RowSpan span;  // It has no rows if there are no such pages.
  StoredPages stored;
};

// Reads and verifies those pages of a leaf, in a file with checksums, that lie within `span` and
// suit `encoding`. A dictionary, and the pages that use it, come only if the span is a whole row
// group and `takes_dictionary`. In part of a chunk it would keep the values of rows that are gone.
Result<CopiedPages> ReadPagesToCopy(const ParquetFile& file, const RowSpan& span, int leaf,
                                    const ChunkEncoding& encoding, bool takes_dictionary);

}  // namespace weir::pq
