#pragma once

#include <arrow/type_fwd.h>

#include "columns/arrays.h"
#include "input/types/column_plan.h"
#include "memory/byte_buffer.h"

namespace weir::input {

// Builds a column from text, and can take back a row that turns out to be bad. Like ByteBuffer, it
// throws if it cannot grow.
class TextColumn {
 public:
  // The plan must outlive it.
  TextColumn(const ColumnPlan& plan, arrow::MemoryPool* pool);
  // A row of just these fields.
  TextColumn(const ColumnPlan& row, const std::vector<const ColumnPlan*>& fields,
             arrow::MemoryPool* pool);

  const ColumnPlan& plan() const { return plan_; }
  arrow::Type::type type_id() const { return id_; }
  int64_t length() const { return static_cast<int64_t>(valid_.size()); }
  std::vector<TextColumn>& children() { return children_; }

  // Returns false, and adds nothing, rather than round or guess.
  bool Append(std::string_view text, Written written);
  // Why Append has returned false. The message has the text, but not its place.
  Status Refusal(std::string_view text) const;
  void AppendNull();
  // A null for a member that its object lacks.
  void AppendMissing();
  // A byte for each row, up to the last from AppendMissing: 1 for the rows that are from it.
  std::string_view missing() const { return missing_.view(); }
  // For a nested value, once its parts have been appended to the children.
  void EndNested();

  // Also drops the parts of a nested value that has not been ended.
  void Truncate(int64_t length);
  // About what a null takes.
  int64_t NullBytes() const;
  // What it holds now.
  int64_t bytes() const;
  bool has_lists() const;

  // Hands the column over, and starts afresh. A struct leaves out its fields that are dropped.
  Result<ColumnPtr> Finish();

  bool was_given = false;  // By some row of JSON, if only as null.

 private:
  template <typename T>
  bool Store(const std::optional<T>& value);
  bool AppendString(std::string_view text);
  bool AppendTyped(std::string_view text, Written written);
  std::optional<std::string> PlainOf(std::string_view text, Written written,
                                     NumberFit::Holder needed) const;
  template <typename Integer>
  std::optional<Integer> IntegerOf(std::string_view text, Written written) const;
  template <typename Float>
  std::optional<Float> FloatOf(std::string_view text, Written written) const;
  std::optional<arrow::Decimal128> DecimalOf(std::string_view text, Written written) const;
  std::optional<bool> BooleanOf(std::string_view text, Written written) const;
  std::optional<int32_t> DateOf(std::string_view text) const;
  std::optional<int64_t> TimestampOf(std::string_view text) const;
  std::optional<int64_t> TimeOf(std::string_view text) const;
  bool has_offsets() const {
    return width_ == 0 && id_ != arrow::Type::STRUCT && id_ != arrow::Type::NA;
  }
  void AppendOffset();

  const ColumnPlan& plan_;
  const ValueForm& form_;
  arrow::Type::type id_;
  size_t width_;  // Of a value, if they all have one.
  arrow::MemoryPool* pool_;
  ByteBuffer valid_;   // A byte a row.
  ByteBuffer values_;  // Offsets, if values vary in size.
  ByteBuffer text_;
  ByteBuffer missing_{pool_};
  std::vector<TextColumn> children_;
};

// The values of kMissingMembersColumn, for rows that have not been finished yet. Null if none of
// them lacks a member.
Result<std::shared_ptr<arrow::Array>> FlagMissingMembers(TextColumn& rows, arrow::MemoryPool* pool);

}  // namespace weir::input
