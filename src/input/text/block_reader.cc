#include "input/text/block_reader.h"

#include "input/expectation.h"
#include "input/text/text_column.h"

namespace weir::input {

RowNumber BlockReader::NumberOf(std::string_view record) const {
  const MutexLock lock(mutex_);
  return lines_.NumberOf(record);
}

RowOrigins::Origin BlockReader::OriginOf(int64_t row) const {
  const MutexLock lock(mutex_);
  WEIR_ASSERT(row >= 0 && row < std::ssize(origins_));
  const std::string_view text = block_.text.substr(origins_[row].offset, origins_[row].size);
  return {lines_.NumberOf(text), text};
}

Status BlockReader::Start() {
  // A file without rows may have any columns.
  has_ended_ = !setting_.records_of(block_)->Next();
  if (has_ended_) return Status::OK();
  records_ = setting_.records_of(block_);
  ARROW_ASSIGN_OR_RAISE(const auto columns,
                        At(block_.layout->name, records_->ColumnsOf(setting_.row)));
  rows_ = std::make_unique<TextColumn>(setting_.row, columns, work_.pool());
  return Status::OK();
}

Status BlockReader::Fill(PoolVector<Span>& origins) {
  const Whereabouts where = [&] {
    const MutexLock lock(mutex_);
    return lines_.PlaceOf(records_->text());
  };
  // A short line still takes room in every column.
  const int64_t most_rows =
      std::max<int64_t>(work_.sizes().run / (rows_->NullBytes() + kRowOverheadBytes), 1);
  // So does each item of a list in every field, and a line may have any number of them.
  const bool has_lists = rows_->has_lists();
  while (rows_->length() < most_rows &&
         (!has_lists || rows_->length() == 0 || rows_->bytes() < work_.sizes().run / 2)) {
    has_ended_ = !records_->Next();
    if (has_ended_) break;
    const int64_t before = rows_->length();
    const Status status = Guarded([&] { return records_->AppendTo(*rows_, where); });
    const std::string_view text = records_->text();
    if (status.ok()) {
      origins.resize(rows_->length(), {static_cast<uint32_t>(text.data() - block_.text.data()),
                                       static_cast<uint32_t>(text.size())});
      continue;
    }
    if (!Is(ErrorKind::kInvalidInput, status)) return At(where(), status);
    rows_->Truncate(before);
    ARROW_RETURN_NOT_OK(RejectRow(
        setting_.bad_rows, {block_.layout->name, "line", NumberOf(text), status.message(), text}));
  }
  return Status::OK();
}

Status BlockReader::ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) {
  *batch = nullptr;
  if (rows_ == nullptr && !has_ended_) ARROW_RETURN_NOT_OK(Start());
  if (has_ended_) return Status::OK();
  auto origins = MakePoolVector<Span>(work_.pool());
  ARROW_RETURN_NOT_OK(Fill(origins));
  if (rows_->length() == 0) return Status::OK();
  setting_.inspect(*rows_);
  std::shared_ptr<arrow::Array> missing;
  if (setting_.flags_missing)
    ARROW_RETURN_NOT_OK(FlagMissingMembers(*rows_, work_.pool()).Value(&missing));
  ARROW_ASSIGN_OR_RAISE(const ColumnPtr rows, rows_->Finish());
  *batch =
      arrow::RecordBatch::Make(arrow::schema(rows->type->fields()), rows->length, rows->child_data);
  if (missing != nullptr)
    ARROW_RETURN_NOT_OK(
        (*batch)->AddColumn((*batch)->num_columns(), kMissingMembersColumn, missing).Value(batch));
  const MutexLock lock(mutex_);
  origins_.insert(origins_.end(), origins.begin(), origins.end());
  return Status::OK();
}

}  // namespace weir::input
