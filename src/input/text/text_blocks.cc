#include "input/text/text_blocks.h"

#include <arrow/buffer.h>

#include "base/text.h"
#include "input/bad_rows.h"

namespace weir::input {

int64_t LineFinder::LineOf(const char* place) {
  if (place < at_) {
    at_ = block_.text.data();
    lines_before_ = 0;
  }
  lines_before_ += CountLines({std::exchange(at_, place), place});
  return block_.first_line + lines_before_;
}

RowNumber LineFinder::NumberOf(std::string_view record) {
  return block_.layout->json == JsonFraming::kMessages ? RowNumber::OfMessage()
                                                       : RowNumber(LineOf(record.data()));
}

std::string LineFinder::PlaceOf(std::string_view record) {
  return BadRow{block_.layout->name, "line", NumberOf(record), "", record}.place();
}

Result<std::unique_ptr<TextBlocks>> TextBlocks::Open(InputFile& file, const InputOptions& options,
                                                     const std::vector<std::string>& key,
                                                     const Workspace& work) {
  if (file.open_messages) {
    auto blocks = std::make_unique<TextBlocks>(DecodedText(nullptr, "", work.pool()), work.pool());
    *blocks->layout_ = {.name = file.name(), .json = JsonFraming::kMessages};
    blocks->messages_ = file.open_messages();
    return blocks;
  }
  ARROW_ASSIGN_OR_RAISE(auto stream, InInputFile(file.name(), file.Stream()));
  auto blocks = std::make_unique<TextBlocks>(
      DecodedText(std::move(stream), options.encoding, work.pool()), work.pool());
  ARROW_RETURN_NOT_OK(blocks->Start(file, options, key));
  blocks->line_ += file.lines_left_out;
  return blocks;
}

Status TextBlocks::Start(InputFile& file, const InputOptions& options,
                         const std::vector<std::string>& key) {
  constexpr size_t kHeadBytes = 64 << 10;
  layout_->name = file.name();
  ARROW_RETURN_NOT_OK(Extend(kHeadBytes));
  if (file.format() == InputFormat::kJsonLines) {
    layout_->json = FindJsonFraming(text_);
    return CheckIsText();
  }
  if (const InputFormat content = FormatOfContent(text_.substr(0, 8));
      content != InputFormat::kCsv && content != InputFormat::kJsonLines &&
      options.format == InputFormat::kDetect) {
    return InvalidInput(file.name(), ": it is named as CSV, but is not text; give ",
                        Option("input_format"));
  }
  ARROW_RETURN_NOT_OK(CheckIsText());
  const char usual_separator = file.extension() == ".tsv" ? '\t' : ',';
  while (true) {
    ARROW_ASSIGN_OR_RAISE(
        layout_->csv, At(file.name(), FindCsvLayout(text_, options, key, usual_separator, pool_)));
    if (layout_->csv) {
      const CsvLayout& csv = *layout_->csv;  // NOLINT(*-optional-access)
      if (!IsUtf8(csv.header)) ARROW_RETURN_NOT_OK(CheckIsUtf8(text_.substr(0, csv.header_end)));
      Consume(csv.header_end);
      // A file that has rows is refused later, for the column that they lack.
      if (!csv.lacks_key || has_more_ || !Trim(text_).empty()) return Status::OK();
      return InvalidInput(file.name(), ": its only line (", Quoted(csv.header), ") does not name ",
                          Join(key, " and "), ", so it is no header; if it is a row, give ",
                          Option("header"));
    }
    if (!has_more_) break;
    ARROW_RETURN_NOT_OK(Extend(text_.size()));
  }
  layout_->csv = CsvLayout();
  if (WholeCsvRows(text_, {}) == text_.size()) Consume(text_.size());
  return Status::OK();
}

// A value may hold a NUL, but neither a header nor text in another encoding of single bytes does.
Status TextBlocks::CheckIsText() const {
  constexpr size_t kBytesToJudge = 4096;
  const std::string_view head = text_.substr(0, kBytesToJudge);
  const size_t nul = head.find('\0');
  if (nul == std::string_view::npos ||
      (head.find_first_of("\r\n") < nul && IsUtf8(head.substr(0, head.rfind('\n') + 1)))) {
    return Status::OK();
  }
  return AtLine(line_ + CountLines(head.substr(0, nul)),
                InvalidInput("it is binary, and not Parquet, Arrow or Avro; convert it, or if it ",
                             "is text without a byte-order mark, give such as ",
                             Option("encoding", "utf-16le")));
}

Status TextBlocks::CheckIsUtf8(std::string_view start) const {
  for (size_t at = 0; at < start.size();) {
    const size_t end = std::min(start.find_first_of("\r\n", at), start.size());
    if (!IsUtf8(start.substr(at, end - at)))
      return AtLine(line_ + CountLines(start.substr(0, at)), NotUtf8());
    at = end + 1;
  }
  return Status::OK();
}

Status TextBlocks::AtLine(int64_t line, const Status& status) const {
  return At(Concat(layout_->name, ", line ", line), Blame(ErrorKind::kInvalidInput, status));
}

Status TextBlocks::Extend(size_t bytes) {
  constexpr size_t kMaxRowBytes = 256 << 20;
  if (text_.size() >= kMaxRowBytes)
    return AtLine(line_,
                  InvalidInput("a row is longer than the limit of 256 MiB; is a quote left open?"));
  ByteBuffer next(pool_);
  const Status status = Guarded([&] {
    next.Reserve(text_.size() + bytes + (2 * TextBlock::kPadding));
    next.Append(text_);
    ARROW_ASSIGN_OR_RAISE(has_more_, decoded_.ReadInto(next, bytes));
    if (!has_more_) next.AppendValue('\n');
    const size_t size = next.size();
    next.AppendZeros(TextBlock::kPadding);
    buffer_ = next.Finish();
    text_ = std::string_view(*buffer_).substr(0, size);
    return Status::OK();
  });
  if (status.ok()) return Status::OK();
  if (!status.IsOutOfMemory()) return AtLine(line_ + CountLines(next.view()), status);
  return AtLine(line_, layout_->csv && text_.size() > kMiB
                           ? At("its row does not end; is a quote left open? If not", status)
                           : status);
}

void TextBlocks::Consume(size_t bytes) {
  const std::string_view taken = text_.substr(0, bytes);
  line_ += CountLines(taken);
  if (!Trim(taken).empty()) last_sign_ = Trim(taken).back();
  text_.remove_prefix(bytes);
}

Status TextBlocks::CheckEnd() const {
  if (layout_->csv && !text_.empty()) {
    return AtLine(line_,
                  InvalidInput("a quote is never closed; is the file cut short, or does it need ",
                               Option("quoting"), "?"));
  }
  if (text_.empty() && (layout_->json != JsonFraming::kArray || last_sign_ == ']'))
    return Status::OK();
  return AtLine(line_, InvalidInput(text_.empty() ? "the array" : "an object",
                                    " is never closed; is the file cut short?"));
}

Result<std::optional<TextBlock>> TextBlocks::NextMessages(size_t bytes) {
  ARROW_ASSIGN_OR_RAISE(const auto records, messages_(bytes));
  if (records == nullptr) return std::nullopt;
  return TextBlock{layout_, records,
                   std::string_view(*records).substr(0, records->size() - TextBlock::kPadding)};
}

Result<std::optional<TextBlock>> TextBlocks::Next(size_t bytes) {
  if (messages_) return NextMessages(bytes);
  if (has_more_ && text_.size() < bytes) ARROW_RETURN_NOT_OK(Extend(bytes - text_.size()));
  while (true) {
    const size_t whole = layout_->csv ? WholeCsvRows(text_, layout_->csv->dialect)
                                      : WholeJsonRecords(text_, layout_->json);
    if (whole > 0) {
      TextBlock block{layout_, buffer_, text_.substr(0, whole), line_, !has_more_};
      Consume(whole);
      return block;
    }
    if (!has_more_) break;
    ARROW_RETURN_NOT_OK(Extend(std::max(bytes, text_.size())));
  }
  ARROW_RETURN_NOT_OK(CheckEnd());
  return std::nullopt;
}

}  // namespace weir::input
