#pragma once

#include "input/input_file.h"
#include "input/types/column_plan.h"

namespace weir::input {

// The columns that folders such as "city=Oslo" give to the rows of the files below them. Their
// values are text, and get their types as those of a key in CSV do.
class FolderColumns {
 public:
  // What one folder says. A value that its column cannot take is an error only if it is needed.
  struct Value {
    std::string column;
    Result<std::shared_ptr<arrow::Scalar>> value;
  };

  // It gives no file any column.
  FolderColumns() = default;
  static Result<FolderColumns> Plan(const InputFiles& files, const PlanRequest& request);

  // The columns of all files, as they are spelt.
  const schema::NameIndex& names() const { return names_; }
  schema::NameIndex NamesOf(const InputFile& file) const;
  // The new columns of numbers, whose types are guesses.
  const std::set<std::string>& guessed_paths() const { return guessed_paths_; }
  const std::vector<std::string>& remarks() const { return remarks_; }

  std::vector<Value> ValuesOf(const InputFile& file, arrow::MemoryPool* pool) const;

 private:
  schema::NameIndex names_;
  std::vector<Result<ColumnPlan>> plans_;  // By the positions in `names_`.
  std::set<std::string> guessed_paths_;
  std::vector<std::string> remarks_;
};

// Where the rows have a column themselves, its values stand, and only its nulls are filled.
Result<std::shared_ptr<arrow::RecordBatch>> WithFolderValues(
    std::shared_ptr<arrow::RecordBatch> rows, const std::vector<FolderColumns::Value>& values,
    arrow::MemoryPool* pool);

}  // namespace weir::input
