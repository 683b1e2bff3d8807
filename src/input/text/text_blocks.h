#pragma once

#include "input/input_file.h"
#include "input/text/csv_layout.h"
#include "input/text/decoded_text.h"
#include "input/text/json_framing.h"

namespace weir::input {

// What the blocks of one file share.
struct TextLayout {
  std::string name;
  std::optional<CsvLayout> csv;
  JsonFraming json = JsonFraming::kLines;  // Unless it is CSV.
};

// Whole records of one file, in UTF-8. Threads read different blocks side by side.
struct TextBlock {
  // How many bytes past the text may be read, as simdjson does.
  static constexpr size_t kPadding = 64;

  std::shared_ptr<const TextLayout> layout;
  std::shared_ptr<arrow::Buffer> buffer;
  std::string_view text;
  int64_t first_line = 1;
  bool is_last = false;
};

// Tells the line of a place in a block. It is quick if the places go forward.
class LineFinder {
 public:
  explicit LineFinder(const TextBlock& block) : block_(block), at_(block.text.data()) {}
  int64_t LineOf(const char* place);
  // Of one of the block's records.
  RowNumber NumberOf(std::string_view record);
  std::string PlaceOf(std::string_view record);

 private:
  const TextBlock& block_;
  const char* at_;
  int64_t lines_before_ = 0;
};

// Cuts a CSV or JSON file into blocks. Its errors name the file.
class TextBlocks {
 public:
  // `key` helps to find the header.
  static Result<std::unique_ptr<TextBlocks>> Open(InputFile& file, const InputOptions& options,
                                                  const std::vector<std::string>& key,
                                                  const Workspace& work);
  TextBlocks(DecodedText decoded, arrow::MemoryPool* pool)
      : decoded_(std::move(decoded)), pool_(pool) {}

  // Of about `bytes`, unless a record is longer. Nothing at the end.
  Result<std::optional<TextBlock>> Next(size_t bytes);

  const TextLayout& layout() const { return *layout_; }

 private:
  Status Start(InputFile& file, const InputOptions& options, const std::vector<std::string>& key);
  Status CheckIsText() const;
  Status CheckIsUtf8(std::string_view start) const;
  Status Extend(size_t bytes);
  void Consume(size_t bytes);
  Status CheckEnd() const;
  Result<std::optional<TextBlock>> NextMessages(size_t bytes);
  Status AtLine(int64_t line, const Status& status) const;

  DecodedText decoded_;
  MessageBlocks messages_;  // In its place.
  arrow::MemoryPool* pool_;
  std::shared_ptr<TextLayout> layout_ = std::make_shared<TextLayout>();
  std::shared_ptr<arrow::Buffer> buffer_;
  std::string_view text_;  // What has been read, and is in no block yet.
  int64_t line_ = 1;
  bool has_more_ = true;
  char last_sign_ = 0;  // Of all blocks so far, white space aside.
};

}  // namespace weir::input
