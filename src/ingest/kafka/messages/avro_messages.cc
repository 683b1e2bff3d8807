#include "ingest/kafka/messages/avro_messages.h"

#include <arrow/array.h>
#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "columns/gather.h"
#include "ingest/kafka/messages/avro_values.h"
#include "input/bad_rows.h"
#include "input/types/declared_column.h"
#include "input/types/shape_guess.h"
#include "schema/column_names.h"
#include "schema/table_schema.h"

namespace weir::ingest::kafka {
namespace {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using Records = std::span<const std::string_view>;

// 0 for a tombstone.
int32_t SchemaIdOf(std::string_view record) {
  const std::optional<std::string_view> value = input::Message::Parse(record).value;
  return Framed::Parse(value.value_or("")).value_or(Framed{}).schema_id;
}

// Turns messages of one schema, and tombstones, into one batch. It is of no use after a failure.
class AvroRows {
 public:
  AvroRows(const AvroForm& form, const AvroSetting& setting, KeyColumns& keys)
      : form_(form),
        setting_(setting),
        debezium_(setting.rules.debezium),
        pool_(setting.work.pool()),
        keys_(keys),
        key_sources_(keys.names().size(), -1),
        key_types_(keys.names().size()),
        value_picks_(pool_),
        key_picks_(pool_),
        positions_(pool_),
        notes_(pool_),
        flags_(pool_) {
    for (size_t i = 0; i < keys.names().size(); ++i) key_texts_.emplace_back(pool_);
  }

  Result<BatchPtr> Convert(Records records) {
    ARROW_RETURN_NOT_OK(MakeDecoders());
    for (const std::string_view record : records) ARROW_RETURN_NOT_OK(Decode(record));
    ARROW_RETURN_NOT_OK(FinishColumns());
    for (const Entry& entry : entries_) {
      const auto message = input::Message::Parse(entry.record);
      ARROW_RETURN_NOT_OK(!message.value         ? AddTombstone(entry, message)
                          : debezium_ != nullptr ? AddEvent(entry, *message.value)
                                                 : AddPlain(entry, message));
    }
    return Assemble();
  }

  // The record of each row.
  const std::vector<std::string_view>& origins() const { return origins_; }

 private:
  // Where a row's values come from.
  enum From : uint8_t { kRow, kNulls, kOldRow = kNulls, kKey };

  struct Entry {
    std::string_view record;
    std::string position;
    char op = 0;
    int64_t row = -1;
    int64_t old_row = -1;
  };

  const arrow::FieldVector& fields() const { return form_.columns.schema.fields; }

  Status MakeDecoders() {
    if (form_.columns.to_decode == nullptr) return Status::OK();
    arrow::FieldVector key_fields;
    for (int i = 0; i < std::ssize(fields()); ++i) {
      const std::string column = input::KeyOfName(fields()[i]->name());
      if (const int index = keys_.IndexOf(column); index >= 0) key_sources_[index] = i;
      is_key_.push_back(debezium_ != nullptr ? debezium_->IsKey(column)
                                             : keys_.IndexOf(column) >= 0);
      if (is_key_.back()) key_fields.push_back(fields()[i]);
    }
    const avro::Schema& record = *form_.columns.to_decode;
    ARROW_ASSIGN_OR_RAISE(rows_, avro::RecordDecoder::Make(record, arrow::Schema(fields()), pool_));
    return avro::RecordDecoder::Make(record, arrow::Schema(key_fields), pool_).Value(&old_rows_);
  }

  Status DecodeRow(std::string_view data, Entry& entry) {
    ARROW_RETURN_NOT_OK(rows_->DecodeFirst(data));
    entry.row = row_count_++;
    return data.empty() ? Status::OK() : InvalidInput("its value is longer than its schema says");
  }

  Status Decode(std::string_view record) {
    const auto message = input::Message::Parse(record);
    Entry entry{record, setting_.rules.PositionOf(message)};
    const std::string_view data = Framed::Parse(message.value.value_or("")).value_or(Framed{}).data;
    if (message.value && debezium_ == nullptr) ARROW_RETURN_NOT_OK(DecodeRow(data, entry));
    if (message.value && debezium_ != nullptr) {
      ARROW_ASSIGN_OR_RAISE(entry.op, event_.Parse(form_, data));
      if (entry.op == 0) return Status::OK();
      ARROW_ASSIGN_OR_RAISE(entry.position,
                            debezium_->PositionOf(entry.op, event_.members, event_.source));
      if (entry.op != 'd') ARROW_RETURN_NOT_OK(DecodeRow(event_.after.value_or(""), entry));
      if (event_.before && (entry.op == 'u' || entry.op == 'd')) {
        ARROW_RETURN_NOT_OK(old_rows_->Decode(*event_.before));
        entry.old_row = old_row_count_++;
      }
    }
    if (debezium_ == nullptr || !entry.position.empty()) entries_.push_back(std::move(entry));
    return Status::OK();
  }

  std::shared_ptr<arrow::Field> Stored(const std::string& name) const {
    const auto& columns = setting_.expected.columns;
    return columns != nullptr ? input::FieldLike(columns->fields(), name) : nullptr;
  }

  // The intake fits other types to those of the table, and widens the table's where it may.
  std::shared_ptr<arrow::DataType> TypeFor(const arrow::Field& own) const {
    if (const auto declared = input::FieldLike(setting_.declared, own.name()))
      return declared->type();
    if (arrow::is_nested(own.type()->id())) return own.type();
    if (const auto stored = Stored(own.name()))
      return stored->type()->id() == arrow::Type::STRING ? stored->type() : own.type();
    const auto suggested = input::FieldLike(setting_.suggested, own.name());
    return suggested != nullptr ? suggested->type() : own.type();
  }

  Status FinishColumns() {
    if (rows_ == nullptr) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(const BatchPtr rows, rows_->Finish());
    ARROW_ASSIGN_OR_RAISE(const BatchPtr old_rows, old_rows_->Finish());
    for (int i = 0, key = 0; i < rows->num_columns(); ++i) {
      const auto type = TypeFor(*fields()[i]);
      const auto convert = [&](const ColumnPtr& column) {
        const bool is_exact = is_key_[i] || type->id() == arrow::Type::STRING;
        return form_.columns.Convert(i, column, type, is_exact, pool_).Map(arrow::MakeArray);
      };
      decoded_.emplace_back(*rows->column_data(i));
      ARROW_ASSIGN_OR_RAISE(columns_.emplace_back(), convert(rows->column_data(i)));
      old_columns_.emplace_back();
      if (is_key_[i])
        ARROW_RETURN_NOT_OK(convert(old_rows->column_data(key++)).Value(&old_columns_.back()));
      if (fields()[i]->name() == schema::kIsDeletedColumn)
        own_flags_ = std::dynamic_pointer_cast<arrow::BooleanArray>(columns_.back());
    }
    decoded_rows_ = rows;
    return Status::OK();
  }

  Status AddRow(const Entry& entry, From from, const KeyColumns::Parts* parts = nullptr,
                const std::string& note = "") {
    const bool deletes =
        from != kRow || (own_flags_ != nullptr && (*own_flags_)[entry.row] == true);
    value_picks_.Add(from == kRow ? kRow : kNulls, from == kRow ? entry.row : 0);
    key_picks_.Add(
        from, from == kKey ? std::ssize(origins_) : (from == kRow ? entry.row : entry.old_row));
    for (size_t i = 0; i < key_texts_.size(); ++i) {
      const KeyPart* part = parts != nullptr ? (*parts)[i] : nullptr;
      ARROW_RETURN_NOT_OK(part != nullptr ? key_texts_[i].Append(part->text)
                                          : key_texts_[i].AppendNull());
      if (part != nullptr && key_types_[i] == nullptr)
        key_types_[i] =
            part->type ? part->type : (part->is_string ? arrow::utf8() : arrow::int64());
    }
    origins_.push_back(entry.record);
    ARROW_RETURN_NOT_OK(positions_.Append(entry.position));
    ARROW_RETURN_NOT_OK(note.empty() ? notes_.AppendNull() : notes_.Append(note));
    return deletes ? flags_.Append(true) : flags_.AppendNull();
  }

  Status AddTombstone(const Entry& entry, const input::Message& message) {
    ARROW_ASSIGN_OR_RAISE(const KeyColumns::Parts* parts, keys_.OfTombstone(message));
    return AddRow(entry, kKey, parts);
  }

  Status AddPlain(const Entry& entry, const input::Message& message) {
    own_.assign(key_sources_.size(), std::nullopt);
    for (size_t i = 0; i < own_.size(); ++i) {
      if (key_sources_[i] < 0) continue;
      const arrow::Array& column = *columns_[key_sources_[i]];
      if (column.IsNull(entry.row) || arrow::is_nested(column.type_id()))
        return InvalidInput("its value has no ", keys_.names()[i], " that can be a key");
      own_[i] = TextOfValue(*column.data(), entry.row);
    }
    ARROW_ASSIGN_OR_RAISE(const KeyColumns::Parts* parts, keys_.ForRow(message, own_));
    return AddRow(entry, kRow, parts);
  }

  // Debezium sends a delete and a create if the primary key changes, but our key may be another.
  bool ChangesKey(const Entry& entry) const {
    for (size_t i = 0; entry.old_row >= 0 && i < columns_.size(); ++i) {
      if (is_key_[i] && old_columns_[i]->IsValid(entry.old_row) &&
          !columns_[i]->RangeEquals(entry.row, entry.row + 1, entry.old_row, old_columns_[i]))
        return true;
    }
    return false;
  }

  Status AddEvent(const Entry& entry, std::string_view value) {
    if (entry.op == 'd') return AddRow(entry, kOldRow);
    if (entry.op == 'u' && entry.old_row < 0)
      ARROW_RETURN_NOT_OK(debezium_->CheckKeyCannotHaveChanged(form_.columns.schema));
    const bool changes_key = ChangesKey(entry);
    if (changes_key) ARROW_RETURN_NOT_OK(AddRow(entry, kOldRow));
    std::string unchanged;
    for (size_t i = 0; i < decoded_.size(); ++i) {
      if (debezium_->placeholder().IsAt(decoded_[i], entry.row))
        unchanged.append(unchanged.empty() ? "" : ",")
            .append(schema::FoldedName(fields()[i]->name()));
    }
    if (unchanged.empty()) return AddRow(entry, kRow);
    ARROW_ASSIGN_OR_RAISE(const std::string note,
                          debezium_->NoteOf(value, unchanged, entry.op == 'c' || changes_key));
    return AddRow(entry, kRow, nullptr, note);
  }

  // A row for each of the batch. It is null where the value has the key.
  Result<ColumnPtr> ColumnOfKeys(size_t index, const std::shared_ptr<arrow::DataType>& type) {
    ColumnPtr texts;
    ARROW_RETURN_NOT_OK(key_texts_[index].FinishInternal(&texts));
    if (type->id() != arrow::Type::BINARY)
      return InInputFile("its key", input::ToDeclaredType(texts, type, nullptr, pool_));
    arrow::BinaryBuilder bytes(pool_);
    for (int64_t row = 0; row < texts->length; ++row) {
      const auto value = texts->IsNull(row) ? std::nullopt : Base64Decode(Strings(*texts)[row]);
      ARROW_RETURN_NOT_OK(value ? bytes.Append(*value) : bytes.AppendNull());
    }
    ARROW_RETURN_NOT_OK(bytes.FinishInternal(&texts));
    return texts;
  }

  Result<ColumnPtr> Gathered(int column) {
    const ColumnPtr& values = columns_[column]->data();
    ARROW_ASSIGN_OR_RAISE(
        const auto null,
        arrow::MakeArrayOfNull(values->type, is_key_[column] ? std::ssize(origins_) : 1, pool_));
    if (!is_key_[column]) {
      return GatherColumn(std::array<const arrow::ArrayData*, 2>{values.get(), null->data().get()},
                          value_picks_, pool_);
    }
    ColumnPtr of_keys = null->data();
    if (const auto key = std::ranges::find(key_sources_, column); key != key_sources_.end())
      ARROW_RETURN_NOT_OK(ColumnOfKeys(key - key_sources_.begin(), values->type).Value(&of_keys));
    return GatherColumn(
        std::array<const arrow::ArrayData*, 3>{values.get(), old_columns_[column]->data().get(),
                                               of_keys.get()},
        key_picks_, pool_);
  }

  Result<BatchPtr> Assemble() {
    if (origins_.empty()) return nullptr;
    arrow::FieldVector names;
    Chunk columns;
    const auto add = [&](const std::string& name, arrow::ArrayBuilder& builder) {
      names.push_back(arrow::field(name, builder.type()));
      return builder.FinishInternal(&columns.emplace_back());
    };
    for (int i = 0; i < std::ssize(columns_); ++i) {
      if (columns_[i] == own_flags_) continue;
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), Gathered(i));
      names.push_back(fields()[i]->WithType(columns.back()->type));
    }
    for (size_t i = 0; i < key_sources_.size(); ++i) {
      if (key_sources_[i] >= 0 || key_types_[i] == nullptr) continue;
      const std::string& name = keys_.names()[i];
      const auto stored = Stored(name);
      const auto type = TypeFor(stored != nullptr ? *stored : *arrow::field(name, key_types_[i]));
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), ColumnOfKeys(i, type));
      names.push_back(arrow::field(name, type));
    }
    if (setting_.rules.target.has_positions) ARROW_RETURN_NOT_OK(add(kPositionColumn, positions_));
    if (debezium_ != nullptr) ARROW_RETURN_NOT_OK(add(kNoteColumn, notes_));
    if (flags_.null_count() < flags_.length())
      ARROW_RETURN_NOT_OK(add(schema::kIsDeletedColumn, flags_));
    return arrow::RecordBatch::Make(arrow::schema(names), std::ssize(origins_), columns);
  }

  const AvroForm& form_;
  const AvroSetting& setting_;
  const Debezium* debezium_;
  arrow::MemoryPool* pool_;
  KeyColumns& keys_;
  AvroEvent event_;
  std::vector<Entry> entries_;
  std::unique_ptr<avro::RecordDecoder> rows_;
  std::unique_ptr<avro::RecordDecoder> old_rows_;  // Just their keys.
  int64_t row_count_ = 0;
  int64_t old_row_count_ = 0;
  // By the value's column.
  std::vector<bool> is_key_;
  BatchPtr decoded_rows_;
  std::vector<arrow::ArraySpan> decoded_;
  arrow::ArrayVector columns_;
  arrow::ArrayVector old_columns_;
  std::shared_ptr<arrow::BooleanArray> own_flags_;
  // By key column.
  std::vector<int> key_sources_;  // The value's column, or -1.
  arrow::DataTypeVector key_types_;
  std::deque<arrow::StringBuilder> key_texts_;
  std::vector<std::optional<std::string>> own_;
  // By the result's row.
  Picks value_picks_;
  Picks key_picks_;
  arrow::StringBuilder positions_;
  arrow::StringBuilder notes_;
  arrow::BooleanBuilder flags_;
  std::vector<std::string_view> origins_;
};

class AvroBlock : public arrow::RecordBatchReader, public input::RowOrigins {
 public:
  AvroBlock(std::shared_ptr<arrow::Buffer> block, const AvroSetting& setting)
      : block_(std::move(block)),
        setting_(setting),
        forms_(setting.rules.registry, setting.rules.debezium != nullptr),
        keys_(setting.rules) {
    std::string_view rest(*block_);
    rest.remove_suffix(input::TextBlock::kPadding);
    while (!rest.empty()) records_.push_back(input::Message::TakeRecord(rest));
    // While producers are upgraded, their schemas take turns, and each turn would be a batch.
    const Target& target = setting.rules.target;
    if (setting.rules.debezium == nullptr && (target.has_positions || target.key.empty()))
      std::ranges::stable_sort(records_, std::greater(), SchemaIdOf);
  }

  // Always null: each batch has a schema of its own.
  std::shared_ptr<arrow::Schema> schema() const override { return nullptr; }

  Origin OriginOf(int64_t row) const override {
    const MutexLock lock(mutex_);
    return {input::RowNumber::OfMessage(), origins_[row]};
  }

  // A failure does not say which message is bad, so it is looked for in ever fewer.
  Status ReadNext(BatchPtr* batch) override {
    for (*batch = nullptr; *batch == nullptr && next_ < records_.size();) {
      size_t count = 1;
      Status status = Guarded([&] { return ReadSome(count); }).Value(batch);
      if (status.IsOutOfMemory() || status.IsCancelled() || Is(ErrorKind::kSystem, status))
        return status;
      stretch_ = status.ok() ? std::max(stretch_, 2 * count) : (count + 1) / 2;
      if (!status.ok() && count > 1) continue;
      if (!status.ok()) {
        ARROW_RETURN_NOT_OK(input::RejectRow(
            setting_.expected.bad_rows, {setting_.rules.topic, "", input::RowNumber::OfMessage(),
                                         status.message(), records_[next_]}));
      }
      next_ += count;
    }
    return Status::OK();
  }

 private:
  // Sets `count` to the messages that it has tried.
  Result<BatchPtr> ReadSome(size_t& count) {
    const Records rest = Records(records_).subspan(next_);
    const int32_t first = SchemaIdOf(rest[0]);
    const int32_t id = first != 0 ? first : setting_.any_schema_id;
    ARROW_ASSIGN_OR_RAISE(const AvroForm* form, forms_.Of(id));
    const auto most =
        std::min<size_t>({rest.size(), stretch_,
                          static_cast<size_t>(setting_.work.sizes().run /
                                              (LeastRowBytes(form->columns.schema.fields) +
                                               (4 * kRowOverheadBytes)))});
    while (count < most && (SchemaIdOf(rest[count]) == id || SchemaIdOf(rest[count]) == 0)) ++count;
    AvroRows rows(*form, setting_, keys_);
    ARROW_ASSIGN_OR_RAISE(BatchPtr batch, rows.Convert(rest.first(count)));
    const MutexLock lock(mutex_);
    origins_.insert(origins_.end(), rows.origins().begin(), rows.origins().end());
    return batch;
  }

  const std::shared_ptr<arrow::Buffer> block_;
  const AvroSetting& setting_;
  AvroForms forms_;
  KeyColumns keys_;
  std::vector<std::string_view> records_;
  size_t next_ = 0;
  size_t stretch_ = INT32_MAX;  // The most messages to try at once.
  mutable Mutex mutex_;
  std::vector<std::string_view> origins_ GUARDED_BY(mutex_);
};

}  // namespace

input::InputSplit SplitOfAvroMessages(std::shared_ptr<arrow::Buffer> records,
                                      const AvroSetting& setting) {
  const auto block = std::make_shared<AvroBlock>(std::move(records), setting);
  return {.name = setting.rules.topic, .batches = block, .origins = block};
}

}  // namespace weir::ingest::kafka
