#include "write/intake/batch_feed.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "columns/chunk.h"

namespace weir::write {
namespace {

constexpr size_t kMaxJoinedBatches = 4096;
constexpr int kArrivalBitsPerSplit = 32;

// What the items of the lists in these rows take at least, once they have all fields of `stored`.
int64_t LeastItemBytes(const arrow::ArraySpan& array, int64_t begin, int64_t end,
                       const arrow::DataType& stored) {
  const arrow::Type::type id = array.type->id();
  int64_t bytes = 0;
  if (id == arrow::Type::STRUCT && stored.id() == id) {
    for (int i = 0; i < array.type->num_fields(); ++i) {
      const arrow::Field& field = *array.type->field(i);
      if (field.type()->num_fields() == 0) continue;
      const auto own = static_cast<const arrow::StructType&>(stored).GetFieldByName(field.name());
      if (own == nullptr) continue;
      bytes += LeastItemBytes(array.child_data[i], array.offset + begin, array.offset + end,
                              *own->type());
    }
    return bytes;
  }
  const bool is_large = id == arrow::Type::LARGE_LIST;
  if (begin == end || !arrow::is_var_length_list(id) || !arrow::is_var_length_list(stored.id()))
    return 0;
  const auto offset = [&](int64_t row) {
    return is_large ? array.GetValues<int64_t>(1)[row] : array.GetValues<int32_t>(1)[row];
  };
  return ((offset(end) - offset(begin)) * LeastRowBytes(stored.fields())) +
         LeastItemBytes(array.child_data[0], offset(begin), offset(end), *stored.field(0)->type());
}

input::BadRow Located(const InputBatch& batch, int64_t row) {
  if (batch.origins == nullptr) return {batch.file, "row", batch.first_row + row + 1};
  const input::RowOrigins::Origin origin = batch.origins->OriginOf(batch.first_row + row);
  return {.file = batch.file, .unit = "line", .number = origin.line, .text = origin.text};
}

// As a JSON object of Arrow's text for each value.
Result<std::string> TextOfRow(const arrow::RecordBatch& rows, int64_t row) {
  nlohmann::ordered_json object;
  for (int i = 0; i < rows.num_columns(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const auto value, rows.column(i)->GetScalar(row));
    nlohmann::ordered_json& member = object[rows.column_name(i)];
    if (value->is_valid) member = value->ToString();
  }
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Status SetAside(const InputBatch& batch, int64_t row, const Status& why, input::BadRows& bad_rows) {
  input::BadRow bad = Located(batch, row);
  bad.reason = why.message();
  if (batch.origins != nullptr) return bad_rows.Add(bad);
  ARROW_ASSIGN_OR_RAISE(const std::string text, TextOfRow(*batch.rows, row));
  bad.text = text;
  return bad_rows.Add(bad);
}

}  // namespace

BatchFeed::BatchFeed(input::RowSource& source, const Workspace& work,
                     const input::InputExpectation& expected)
    : source_(source), expected_(expected), run_bytes_(work.sizes().run), pool_(work.pool()) {
  // Columns and fields that the input lacks will take room too.
  const arrow::FieldVector columns =
      expected.columns ? expected.columns->fields() : arrow::FieldVector();
  least_row_bytes_ = std::max(LeastRowBytes(columns), kRowOverheadBytes);
  for (const auto& field : columns) {
    if (field->type()->num_fields() == 0) continue;
    nested_names_.Add(field->name(), static_cast<int>(nested_columns_.size()));
    nested_columns_.push_back(field);
  }
}

std::pair<int64_t, int64_t> BatchFeed::LeadingRows(const arrow::RecordBatch& batch) const {
  const auto bytes_of = [&](int64_t rows) {
    int64_t bytes = 0;
    for (int i = 0; i < batch.num_columns(); ++i) {
      const ColumnPtr column = batch.column_data(i);
      const int nested = column->child_data.empty() ? -1 : nested_names_.Find(batch.column_name(i));
      bytes += std::max(
          RangeBytes(*column, 0, rows),
          nested < 0 ? 0 : LeastItemBytes(*column, 0, rows, *nested_columns_[nested]->type()));
    }
    return std::max(bytes, rows * least_row_bytes_);
  };
  const int64_t most_bytes = run_bytes_ + (run_bytes_ / 4);
  int64_t rows = std::min(batch.num_rows(), (most_bytes / least_row_bytes_) + 1);
  int64_t bytes = bytes_of(rows);
  while (rows > 1 && bytes > most_bytes) {
    rows = arrow::bit_util::CeilDiv(rows, arrow::bit_util::CeilDiv(bytes, run_bytes_));
    bytes = bytes_of(rows);
  }
  return {rows, bytes};
}

Result<std::optional<InputBatch>> BatchFeed::Next() {
  while (true) {
    ARROW_ASSIGN_OR_RAISE(std::optional<OpenSplit> open, Claim());
    if (!open) return std::nullopt;
    ColumnFindings findings;
    auto rows = Guarded([&]() -> Result<std::shared_ptr<arrow::RecordBatch>> {
      ARROW_ASSIGN_OR_RAISE(auto read, ReadSized(*open));
      return read != nullptr ? InTableTerms(std::move(read), expected_, findings) : nullptr;
    });
    if (open->split.origins == nullptr) rows = InInputFile(open->split.name, std::move(rows));

    const MutexLock lock(mutex_);
    WEIR_ASSERT(claimed_ > 0);
    --claimed_;
    returned_.notify_all();
    findings_.Add(std::move(findings));
    if (!rows.ok()) Fail(rows.status(), open->arrival);
    ARROW_RETURN_NOT_OK(rows);
    if (*rows == nullptr) {
      if (open->split.has_foreign_batches) foreign_split_open_ = false;
      continue;
    }
    InputBatch batch{*rows, open->split.name, open->split.first_row, open->arrival++,
                     open->split.origins};
    open->split.first_row += batch.rows->num_rows();
    idle_.push_back(std::move(*open));
    rows_ += batch.rows->num_rows();
    if (tell_) tell_(rows_);
    return batch;
  }
}

void BatchFeed::Stop(const Status& failure, int64_t arrival) {
  const MutexLock lock(mutex_);
  Fail(failure, arrival);
}

void BatchFeed::Fail(const Status& failure, int64_t arrival) {
  if (failure_.ok() || arrival < failed_arrival_) {
    failure_ = failure;
    failed_arrival_ = arrival;
  }
  returned_.notify_all();
}

Result<std::optional<BatchFeed::OpenSplit>> BatchFeed::Claim() {
  MutexLock lock(mutex_);
  while (failure_.ok()) {
    if (!idle_.empty()) {
      OpenSplit open = std::move(idle_.front());
      idle_.pop_front();
      ++claimed_;
      return open;
    }
    if (!source_ended_ && !foreign_split_open_) {
      ARROW_ASSIGN_OR_RAISE(std::optional<input::InputSplit> split, source_.NextSplit());
      source_ended_ = !split;
      foreign_split_open_ = split && split->has_foreign_batches;
      if (split) idle_.push_back({std::move(*split), splits_++ << kArrivalBitsPerSplit});
    } else if (claimed_ > 0) {
      returned_.wait(lock);
    } else {
      break;
    }
  }
  return std::nullopt;
}

Result<std::shared_ptr<arrow::RecordBatch>> BatchFeed::ReadSized(OpenSplit& open) const {
  arrow::RecordBatchVector parts;
  const size_t most_parts = open.can_join ? kMaxJoinedBatches : 1;
  for (int64_t bytes = 0; bytes < run_bytes_ / 8 && parts.size() < most_parts;) {
    std::shared_ptr<arrow::RecordBatch> batch;
    if (!open.unused.empty()) {
      batch = std::move(open.unused.front());
      open.unused.pop_front();
    } else if (open.split.batches != nullptr) {
      ARROW_RETURN_NOT_OK(open.split.batches->ReadNext(&batch));
    }
    if (batch == nullptr) {
      open.split.batches = nullptr;
      break;
    }
    if (batch->num_rows() == 0 && expected_.is_for_sql()) expected_.note_declared(*batch->schema());
    if (batch->num_rows() == 0) continue;
    const auto [rows, size] = LeadingRows(*batch);
    // A large batch is not worth a copy, and a producer may change its columns on the way.
    if (!parts.empty() &&
        (size > run_bytes_ / 2 || !batch->schema()->Equals(*parts[0]->schema()))) {
      open.unused.push_front(std::move(batch));
      break;
    }
    if (rows < batch->num_rows()) {
      open.unused.push_front(batch->Slice(rows));
      batch = batch->Slice(0, rows);
    }
    parts.push_back(std::move(batch));
    bytes += size;
  }
  if (parts.size() > 1) {
    auto joined = arrow::ConcatenateRecordBatches(parts, pool_);
    if (joined.ok() || joined.status().IsOutOfMemory()) return joined;
    // Arrow cannot join dictionaries that hold a null, or that outgrow their index type.
    open.can_join = false;
    open.unused.insert(open.unused.begin(), parts.begin() + 1, parts.end());
  }
  return parts.empty() ? nullptr : parts[0];
}

std::string PlaceOfRow(const InputBatch& batch, int64_t row) { return Located(batch, row).place(); }

Result<InputBatch> WithoutBadRows(const Context& context, const InputBatch& batch,
                                  const std::function<Status(const InputBatch&)>& check,
                                  input::BadRows& bad_rows) {
  // A check names one bad row, and not always the first. So the rows are checked in stretches,
  // which shrink where there are many, and what comes before a bad row is checked again.
  arrow::RecordBatchVector good;
  InputBatch part = batch;
  for (int64_t begin = 0, stretch = 1024; begin < batch.rows->num_rows();) {
    part.rows = batch.rows->Slice(begin, stretch);
    const Status status = Guarded([&] { return check(part); });
    const std::optional<int64_t> row = FailedRow(status);
    if (!row) {
      ARROW_RETURN_NOT_OK(status);
      good.push_back(part.rows);
      begin += part.rows->num_rows();
      stretch = 2 * part.rows->num_rows();
    } else if (*row == 0) {
      ARROW_RETURN_NOT_OK(SetAside(batch, begin++, status, bad_rows));
      stretch = std::min<int64_t>(stretch, 16);
    } else {
      stretch = *row;
    }
  }
  part.rows = batch.rows->Slice(0, 0);
  if (!good.empty()) {
    ARROW_ASSIGN_OR_RAISE(part.rows, arrow::ConcatenateRecordBatches(good, context.pool()));
  }
  return part;
}

}  // namespace weir::write
