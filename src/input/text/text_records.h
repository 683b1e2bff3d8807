#pragma once

#include "base/mutex.h"
#include "input/text/text_blocks.h"
#include "input/text/text_column.h"

namespace weir::input {

// Warnings of which one of each topic is enough. Thread-safe.
class TextWarnings {
 public:
  void Add(const std::string& topic, std::string message) {
    constexpr size_t kMostWarnings = 20;
    const MutexLock lock(mutex_);
    if (by_topic_.size() < kMostWarnings) by_topic_.emplace(topic, std::move(message));
  }

  std::vector<std::string> Take() {
    const MutexLock lock(mutex_);
    std::vector<std::string> messages;
    for (auto& [topic, message] : std::exchange(by_topic_, {}))
      messages.push_back(std::move(message));
    return messages;
  }

 private:
  Mutex mutex_;
  std::map<std::string, std::string> by_topic_ GUARDED_BY(mutex_);
};

// Turns a JSON record into any number of rows, each an object on a line of its own, which it
// appends. For one thread.
using Unwrapper = std::function<Status(std::string_view padded, std::string& rows)>;

// The records of one block, which must outlive it. Errors name the column, but not the line.
class TextRecords {
 public:
  virtual ~TextRecords() = default;

  // Goes to the next record, which the other calls are about. Returns false at the end.
  virtual bool Next() = 0;
  virtual std::string_view text() const = 0;

  virtual Status Observe(ShapeGuess& row, const Whereabouts& where) = 0;

  // Which of the row's columns the records have.
  virtual Result<std::vector<const ColumnPlan*>> ColumnsOf(const ColumnPlan& row) const = 0;
  // `rows` has the columns that ColumnsOf gave. After a failure it must be truncated.
  virtual Status AppendTo(TextColumn& rows, const Whereabouts& where) = 0;
};

std::unique_ptr<TextRecords> CsvRecordsOf(const TextBlock& block, const InputOptions& options,
                                          TextWarnings& warnings, arrow::MemoryPool* pool);

// `unwrap` may be empty.
std::unique_ptr<TextRecords> JsonRecordsOf(const TextBlock& block, Unwrapper unwrap,
                                           MemoryBudget& budget);

// Appends a JSON object or array to a nested column, which must be truncated after a failure.
Status AppendJsonText(std::string_view text, TextColumn& column);

}  // namespace weir::input
