#pragma once

#include <unordered_map>

#include "state/ingest_checkpoint.h"

namespace weir::ingest {

struct AppliedFile {
  uint64_t name = 0;  // A hash of its path from the source.
  int64_t size = 0;
  int64_t modified_ms = 0;
  uint64_t fingerprint = 0;  // Of its content.
  int64_t applied_ms = 0;
  bool is_listed = false;  // By the latest listing. It is not stored.
};

// All files of a source that have been applied: a watermark would miss those that come late. The
// latest are in the position's mark, and the others in its runs. One that has left the source is
// forgotten 30 days after it was applied, or later.
class AppliedFiles {
 public:
  // The context must outlive it.
  explicit AppliedFiles(const Context& context);

  Status Load(const state::SourcePosition& position);

  int64_t size() const { return std::ssize(by_name_); }
  // Null if there is none.
  AppliedFile* Find(uint64_t name);
  // No file counts as gone by a listing that is not whole.
  void StartListing(bool is_whole);

  // The position that has these too. Keep makes it the current one.
  Result<state::SourcePosition> With(std::vector<AppliedFile> files, int64_t generation);
  Status Keep();

 private:
  Status Put(const AppliedFile& file);
  Result<Chunk> ToVersions(std::vector<AppliedFile> files) const;

  const Context& context_;
  state::Ledger ledger_;
  Reservation memory_;
  std::unordered_map<uint64_t, AppliedFile> by_name_;
  state::SourcePosition position_;
  // What With has made.
  state::SourcePosition next_position_;
  std::vector<AppliedFile> added_;
  std::vector<uint64_t> forgotten_;
};

}  // namespace weir::ingest
