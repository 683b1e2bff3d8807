#pragma once

#include <string>
#include <string_view>

#include "base/arrow_internal.h"
#include "base/errors.h"
#include "base/mutex.h"
#include "input/message.h"
#include "weir/results.h"

namespace weir::input {

struct BadRow {
  std::string_view file;
  const char* unit;  // "line" in text, and "row" elsewhere.
  RowNumber number;
  std::string_view reason;
  std::string_view text;

  std::string place() const;
};

// The file to which one write adds the rows that it sets aside. Unless Settle keeps them, they are
// taken out again when this is destroyed. Thread-safe.
class BadRows {
 public:
  // Nothing is created before the first row. It throws for a URI that names no local file.
  explicit BadRows(const std::string& path);
  ~BadRows() { Discard(); }

  const std::string& path() const { return path_; }
  int64_t count() const {
    const MutexLock lock(mutex_);
    return count_;
  }
  // For a write that is left with no rows.
  Status AllAreBad() const {
    const MutexLock lock(mutex_);
    return InvalidInput("every row is bad; for one, ", example_);
  }

  Status Add(const BadRow& row);
  // Call it before the commit, after which the input may be gone.
  Status MakeDurable();
  // Keeps the rows, unless the write has certainly not happened, and counts them in its result.
  void Settle(Result<WriteResult>& write);
  void Discard();

 private:
  Status Flush() REQUIRES(mutex_);

  const std::string path_;
  mutable Mutex mutex_;
  FileDescriptor file_ GUARDED_BY(mutex_);
  int64_t start_ GUARDED_BY(mutex_) = -1;  // The size that Discard cuts the file back to, if any.
  std::string unwritten_ GUARDED_BY(mutex_);
  int64_t count_ GUARDED_BY(mutex_) = 0;
  std::string example_ GUARDED_BY(mutex_);
};

// Sets the row aside, or fails for it if there is nowhere to.
Status RejectRow(BadRows* bad_rows, const BadRow& row);

}  // namespace weir::input
