#pragma once

#include <map>

#include "base/mutex.h"
#include "write/intake/intake.h"

namespace weir::write {

// Notes which columns, and fields of structs, the rows of an input give. One that is null is given.
// A list or a map is a single value.
//
// As long as all rows give the same as the first batch, that is all there is to know. Any others
// get a mark: a column with a bit for each path. The input's spine then has that column too, and
// cannot be written until SettleMissingColumns has made another.
class GivenColumns {
 public:
  // Without `marks_rows`, it knows only what all rows give.
  GivenColumns(bool marks_rows, arrow::MemoryPool* pool) : marks_rows_(marks_rows), pool_(pool) {}

  // For IntakeRules::prepare. It takes kMissingMembersColumn out of the batch. Thread-safe.
  Result<std::shared_ptr<arrow::RecordBatch>> Note(const InputBatch& batch);
  // Call it when the input starts over.
  void Forget();
  // Takes the marks out of the input's columns, though not out of its spine.
  Status Finish(SortedInput& input);

  // Call this and all below only after Finish.
  bool IsAlwaysGiven(const std::string& path) const;
  // Empty if no batch has had the path.
  std::optional<size_t> BitOf(const std::string& path) const;

  bool has_marks() const { return mark_column_ >= 0; }
  // The columns of the spine's payload.
  const std::shared_ptr<arrow::Schema>& payload() const { return payload_; }
  // The mark of a row of the input's spine.
  std::string_view MarkOf(const Chunk& versions, int64_t row) const;
  static bool Gives(std::string_view mark, std::optional<size_t> bit) {
    return bit && *bit / 8 < mark.size() && (static_cast<uint8_t>(mark[*bit / 8]) >> *bit % 8) & 1;
  }

 private:
  struct Path {
    size_t bit;
    int64_t whole_batches = 0;  // In which every row gives it.
  };

  bool marks_rows_;
  arrow::MemoryPool* pool_;
  mutable Mutex mutex_;
  std::map<std::string, Path> paths_ GUARDED_BY(mutex_);
  int64_t batches_ GUARDED_BY(mutex_) = 0;
  // What a row without a mark gives. The first batch sets it, and MarkOf reads it without the lock.
  std::string usual_;
  bool has_marked_ GUARDED_BY(mutex_) = false;
  int mark_column_ = -1;
  std::shared_ptr<arrow::Schema> payload_;
};

}  // namespace weir::write
