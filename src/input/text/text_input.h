#pragma once

#include "base/mutex.h"
#include "input/folder_columns.h"
#include "input/row_source.h"
#include "input/text/text_records.h"

namespace weir::input {

// What a stream needs beside the options of a user.
struct TextHooks {
  std::function<Unwrapper()> make_unwrapper;
  // Whether a file's rows may be without the first column of a header that was given.
  std::function<bool(const std::string& file, const std::string& column)> may_lack_column;
  arrow::FieldVector suggested_types;  // For columns that have none yet.
  bool is_stream = false;              // A declared column may come in a later batch.
  bool has_changes = false;            // A row may be a delete, with only its key.
  bool needs_zones = false;            // Only what has a zone is taken for a time.
};

// The CSV and JSON files of one input, which share their types. It must outlive its splits.
//
// Types and spellings are those that all of the text calls for. To read most text only once, they
// are first taken from its start, in such a way that any value which would change them fails.
// Only then is all of it looked at.
class TextInput {
 public:
  // The files must be rereadable, and the arguments outlive it.
  TextInput(InputFiles files, const InputOptions& options, const TextHooks& hooks,
            const FolderColumns& folders, const InputExpectation& expected, Workspace& work);

  // Call one of these two before anything else.
  Status PlanFromStart();
  Status PlanFromAll();
  bool has_seen_all() const { return has_seen_all_; }
  // While it plans: how many stored bytes it has looked at.
  int64_t bytes_surveyed() const { return bytes_surveyed_; }

  // The new columns of numbers, whose types are guesses.
  const std::set<std::string>& guessed_paths() const { return plan_.guessed_paths; }

  // Makes NextSplit read `file`, which must be one of the input's.
  Status Open(InputFile& file);
  // Nothing at the end of the open file.
  Result<std::optional<InputSplit>> NextSplit();

  // Call it once all rows are taken. It may still refuse them, and logs its warnings.
  Status Finish();

 private:
  // Which columns the rows of a JSON file have given.
  struct JsonFile {
    std::string name;
    schema::NameIndex in_folders;
    std::set<std::string> given GUARDED_BY(&TextInput::mutex_);
  };

  Result<PlanRequest> MakeRequest() const;
  Result<std::unique_ptr<TextBlocks>> OpenBlocks(InputFile& file) const;
  Result<std::unique_ptr<TextBlocks>> OpenBlocks(InputFile& file, PlanRequest& request) const;
  std::unique_ptr<TextRecords> RecordsOf(const TextBlock& block);
  Status Observe(const TextBlock& block, ShapeGuess& row);
  Status ObserveAll(std::vector<TextBlock> blocks, const std::shared_ptr<arrow::DataType>& known,
                    ShapeGuess& row);
  void WarnOfLayout(const TextBlocks& blocks);
  void NoteGiven(TextColumn& column, JsonFile& file) REQUIRES(mutex_);
  Status CheckGiven(const JsonFile& file) const REQUIRES(mutex_);

  InputFiles files_;
  const InputOptions& options_;
  const TextHooks& hooks_;
  const FolderColumns& folders_;
  const InputExpectation& expected_;
  Workspace& work_;
  RowPlan plan_;
  bool has_seen_all_ = false;
  bool has_seen_semicolons_ = false;
  int64_t bytes_surveyed_ = 0;
  std::unique_ptr<TextBlocks> blocks_;
  TextWarnings warnings_;
  std::shared_ptr<JsonFile> json_file_;
  Mutex mutex_;  // For JsonFile::given, which the readers of blocks add to.
  // The JSON files that are being read, or lack a column.
  std::vector<std::shared_ptr<JsonFile>> json_files_;
};

}  // namespace weir::input
