#include "codec/avro/decoder.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <utility>

#include "base/arrow_internal.h"
#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "codec/avro/binary.h"
#include "codec/avro/plan.h"
#include "columns/arrays.h"

namespace weir::avro {
namespace {

// The buffers of one Arrow array. Validity and booleans take a byte a value until Finish.
class Column {
 public:
  Column(const Step& step, std::shared_ptr<arrow::DataType> type, arrow::MemoryPool* pool)
      : step_(step), type_(std::move(type)), pool_(pool), valid_(pool), values_(pool), text_(pool) {
    for (int i = 0; i < type_->num_fields(); ++i) {
      children_.emplace_back(step.children[i], type_->field(i)->type(), pool);
    }
    if (step_.kind == Kind::kRecord) {
      for (const Column& field : children_) null_bytes_ += field.null_bytes_;
    } else {
      null_bytes_ += HasOffsets() ? sizeof(int32_t) : std::max(type_->byte_width(), 1);
    }
    Reset();
  }

  void Decode(Reader& in) {
    if (ReadIsNull(step_, in)) {
      if (in.Spend(null_bytes_)) AppendNull();
      return;
    }
    valid_.AppendValue(true);
    if (step_.decimal) return DecodeDecimal(in);
    switch (step_.kind) {
      case Kind::kBoolean:
        return values_.AppendValue(in.Raw<uint8_t>());
      case Kind::kInt:
        return values_.AppendValue(in.Int());
      case Kind::kLong:
        return values_.AppendValue(in.Long());
      case Kind::kFloat:
        return values_.AppendValue(in.Raw<float>());
      case Kind::kDouble:
        return values_.AppendValue(in.Raw<double>());
      case Kind::kFixed:
        return values_.Append(in.Fixed(step_.size));
      case Kind::kBytes:
        text_.Append(in.Bytes());
        return AppendOffset();
      case Kind::kEnum: {
        const std::string& symbol = step_.symbols[in.Index(step_.symbols.size())];
        if (in.Spend(symbol.size())) text_.Append(symbol);
        return AppendOffset();
      }
      case Kind::kRecord:
        for (Column& field : children_) field.Decode(in);
        return;
      default:
        in.ForEachItem([&] { children_[0].Decode(in); });
        return AppendOffset();
    }
  }

  Result<ColumnPtr> Finish() {
    if (!std::in_range<int32_t>(std::max(text_.size(), valid_.size()))) {
      return Unsupported("a batch holds more than 2 GiB in one column");
    }
    const bool may_be_invalid = step_.decimal || arrow::is_time(type_->id()) ||
                                (type_->id() == arrow::Type::STRING && !IsAscii(text_.view()));
    auto array =
        arrow::ArrayData::Make(type_, static_cast<int64_t>(valid_.size()), {nullptr}, nulls_);
    if (nulls_ > 0) {
      ARROW_ASSIGN_OR_RAISE(array->buffers[0], ToBitmap(valid_));
    }
    if (step_.kind == Kind::kBoolean) {
      ARROW_RETURN_NOT_OK(ToBitmap(values_).Value(&array->buffers.emplace_back()));
    } else if (step_.kind != Kind::kRecord) {
      array->buffers.push_back(values_.Finish());
    }
    if (HasOffsets() && children_.empty()) array->buffers.push_back(text_.Finish());
    for (Column& child : children_) {
      ARROW_RETURN_NOT_OK(child.Finish().Value(&array->child_data.emplace_back()));
    }
    if (may_be_invalid) {
      ARROW_RETURN_NOT_OK(Blame(ErrorKind::kCorrupt, arrow::MakeArray(array)->ValidateFull()));
    }
    Reset();
    return array;
  }

 private:
  bool HasOffsets() const { return step_.kind != Kind::kRecord && !arrow::is_fixed_width(*type_); }

  void Reset() {
    valid_.Clear();
    values_.Clear();
    nulls_ = 0;
    if (HasOffsets()) values_.AppendValue<int32_t>(0);
  }

  void AppendOffset() {
    const size_t end = children_.empty() ? text_.size() : children_[0].valid_.size();
    values_.AppendValue(static_cast<int32_t>(end));
  }

  void AppendNull() {
    valid_.AppendValue(false);
    ++nulls_;
    if (step_.kind == Kind::kRecord) {
      for (Column& field : children_) field.AppendNull();
    } else if (HasOffsets()) {
      AppendOffset();
    } else {
      values_.AppendZeros(std::max(type_->byte_width(), 1));
    }
  }

  // From big-endian two's complement of any length to Arrow's 16 little-endian bytes.
  void DecodeDecimal(Reader& in) {
    constexpr size_t kWidth = 16;
    const std::string_view bytes = step_.kind == Kind::kFixed ? in.Fixed(step_.size) : in.Bytes();
    if (bytes.empty() || bytes.size() > kWidth) return in.Fail();
    uint8_t* value = values_.Reserve(kWidth);
    std::memset(value, static_cast<int8_t>(bytes[0]) < 0 ? 0xFF : 0, kWidth);
    std::ranges::reverse_copy(bytes, value);
    values_.Advance(kWidth);
  }

  Result<std::shared_ptr<arrow::Buffer>> ToBitmap(ByteBuffer& flags) const {
    return BytesToBits({flags.data(), flags.size()}, pool_);
  }

  const Step& step_;
  std::shared_ptr<arrow::DataType> type_;
  arrow::MemoryPool* pool_;
  ByteBuffer valid_;
  ByteBuffer values_;  // Offsets, if values vary in size.
  ByteBuffer text_;
  int64_t nulls_ = 0;
  size_t null_bytes_ = 1;  // What AppendNull takes.
  std::vector<Column> children_;
};

}  // namespace

struct RecordDecoder::State {
  Step record;
  arrow::FieldVector fields;
  // One for each field up to the last wanted one; null for those that are skipped.
  std::vector<std::unique_ptr<Column>> columns;
  int64_t rows = 0;
  int64_t expanded_bytes = 0;
};

RecordDecoder::RecordDecoder(std::unique_ptr<State> state) : state_(std::move(state)) {}

RecordDecoder::~RecordDecoder() = default;

Result<std::unique_ptr<RecordDecoder>> RecordDecoder::Make(const Schema& record,
                                                           const arrow::Schema& wanted,
                                                           arrow::MemoryPool* pool) {
  ARROW_ASSIGN_OR_RAISE(const auto written, ToArrowSchema(record));
  auto state = std::make_unique<State>();
  ARROW_ASSIGN_OR_RAISE(state->record, Compile(record));
  for (int i = 0; i < written->num_fields(); ++i) {
    const auto& field = written->field(i);
    if (wanted.GetFieldIndex(field->name()) < 0) continue;
    state->fields.push_back(field);
    state->columns.resize(i + 1);
    state->columns[i] = std::make_unique<Column>(state->record.children[i], field->type(), pool);
  }
  return std::unique_ptr<RecordDecoder>(new RecordDecoder(std::move(state)));
}

Status RecordDecoder::Decode(std::string_view record) { return DecodeFirst(record); }

Status RecordDecoder::DecodeFirst(std::string_view& records) {
  const std::string_view record = records;
  const size_t allowance = (size_t{64} << 20) + (1024 * record.size());
  Reader in(record, allowance);
  for (size_t i = 0; i < state_->columns.size(); ++i) {
    if (Column* column = state_->columns[i].get()) {
      column->Decode(in);
    } else {
      Skip(state_->record.children[i], in);
    }
  }
  records.remove_prefix(records.size() - in.remaining());
  ++state_->rows;
  state_->expanded_bytes += static_cast<int64_t>(allowance - in.allowance());
  if (in.overspent()) {
    return Unsupported("an Avro record of ", record.size(), " bytes expands to more than ",
                       allowance);
  }
  return in.failed() ? Corrupt("an Avro record does not match its schema") : Status::OK();
}

int64_t RecordDecoder::expanded_bytes() const { return state_->expanded_bytes; }

Result<std::shared_ptr<arrow::RecordBatch>> RecordDecoder::Finish() {
  state_->expanded_bytes = 0;
  arrow::ArrayDataVector arrays;
  for (const auto& column : state_->columns) {
    if (column == nullptr) continue;
    const std::string& name = state_->fields[arrays.size()]->name();
    ARROW_RETURN_NOT_OK(At("column " + name, column->Finish()).Value(&arrays.emplace_back()));
  }
  return arrow::RecordBatch::Make(arrow::schema(state_->fields), std::exchange(state_->rows, 0),
                                  std::move(arrays));
}

}  // namespace weir::avro
