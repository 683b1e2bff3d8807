#include "write/intake/given_columns.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include "base/text.h"
#include "columns/string_column.h"
#include "input/expectation.h"
#include "schema/column_names.h"
#include "schema/stored_types.h"

namespace weir::write {
namespace {

constexpr const char* kGivenMarkColumn = "_weir_given";

using MissingFlags = std::map<std::string, std::shared_ptr<arrow::BooleanArray>>;

std::string FoldedPath(const std::string& path) { return ToLower(schema::StoredPaths({path})[0]); }

// By folded path, since the names may not be the table's yet.
Result<MissingFlags> ReadMissingFlags(const arrow::Array& column) {
  const arrow::FieldVector& fields = column.type()->fields();
  const auto is_flag = [](const auto& field) { return field->type()->id() == arrow::Type::BOOL; };
  if (column.type_id() != arrow::Type::STRUCT || !std::ranges::all_of(fields, is_flag))
    return InvalidInput("column ", input::kMissingMembersColumn,
                        ": Weir reserves this name; rename it");
  MissingFlags flags;
  for (int i = 0; i < std::ssize(fields); ++i) {
    flags[FoldedPath(fields[i]->name())] = std::static_pointer_cast<arrow::BooleanArray>(
        static_cast<const arrow::StructArray&>(column).field(i));
  }
  return flags;
}

void ListPaths(const arrow::FieldVector& fields, const std::string& prefix,
               std::vector<std::string>& paths) {
  for (const auto& field : fields) {
    const std::string path = prefix + field->name();
    if (path == schema::kIsDeletedColumn || schema::IsMetaColumn(path)) continue;
    paths.push_back(path);
    // A struct may be within an encoding. Conform refuses what has no stored type.
    std::shared_ptr<arrow::DataType> type = field->type();
    if (type->id() != arrow::Type::STRUCT) type = schema::StoredType(*type, 0).ValueOr(type);
    if (type->id() == arrow::Type::STRUCT) ListPaths(type->fields(), path + ".", paths);
  }
}

void FlipBit(std::string& mark, size_t bit) {
  if (mark.size() <= bit / 8) mark.resize((bit / 8) + 1);
  mark[bit / 8] = static_cast<char>(static_cast<uint8_t>(mark[bit / 8]) ^ (1U << bit % 8));
}

}  // namespace

Result<std::shared_ptr<arrow::RecordBatch>> GivenColumns::Note(const InputBatch& batch) {
  std::shared_ptr<arrow::RecordBatch> rows = batch.rows;
  MissingFlags flags;
  if (const int index = rows->schema()->GetFieldIndex(input::kMissingMembersColumn); index >= 0) {
    ARROW_ASSIGN_OR_RAISE(flags, ReadMissingFlags(*rows->column(index)));
    ARROW_ASSIGN_OR_RAISE(rows, rows->RemoveColumn(index));
  }
  std::vector<std::string> paths;
  ListPaths(rows->schema()->fields(), "", paths);

  std::string given;  // By any row.
  std::vector<std::pair<size_t, const arrow::BooleanArray*>> patchy;
  MutexLock lock(mutex_);
  for (const std::string& name : paths) {
    const auto flag = flags.empty() ? flags.end() : flags.find(FoldedPath(name));
    const int64_t lacking = flag != flags.end() ? flag->second->true_count() : 0;
    if (lacking == rows->num_rows()) continue;
    Path& path = paths_.try_emplace(name, Path{paths_.size()}).first->second;
    if (Gives(given, path.bit)) continue;  // Conform refuses a name that is there twice.
    FlipBit(given, path.bit);
    if (lacking == 0) ++path.whole_batches;
    if (lacking > 0) patchy.emplace_back(path.bit, flag->second.get());
  }
  if (batches_++ == 0) usual_ = given;
  if (!marks_rows_ || (patchy.empty() && given == usual_)) return rows;
  has_marked_ = true;
  lock.unlock();

  StringColumnBuilder marks(pool_);
  marks.Reserve(rows->num_rows(), rows->num_rows() * given.size());
  std::string mark;
  for (int64_t row = 0; row < rows->num_rows(); ++row) {
    mark = given;
    for (const auto& [bit, is_missing] : patchy) {
      if (is_missing->Value(row)) FlipBit(mark, bit);
    }
    marks.Append(mark);
  }
  const ColumnPtr column = marks.Finish();
  column->type = arrow::binary();
  return rows->AddColumn(rows->num_columns(), kGivenMarkColumn, arrow::MakeArray(column));
}

void GivenColumns::Forget() {
  const MutexLock lock(mutex_);
  paths_.clear();
  batches_ = 0;
  has_marked_ = false;
}

Status GivenColumns::Finish(SortedInput& input) {
  const MutexLock lock(mutex_);
  payload_ = input.columns;
  if (has_marked_ && payload_ != nullptr) mark_column_ = payload_->GetFieldIndex(kGivenMarkColumn);
  return has_marks() ? payload_->RemoveField(mark_column_).Value(&input.columns) : Status::OK();
}

bool GivenColumns::IsAlwaysGiven(const std::string& path) const {
  const MutexLock lock(mutex_);
  const auto found = paths_.find(path);
  return path == schema::kIsDeletedColumn ||
         (found != paths_.end() && found->second.whole_batches == batches_);
}

std::optional<size_t> GivenColumns::BitOf(const std::string& path) const {
  const MutexLock lock(mutex_);
  const auto found = paths_.find(path);
  return found == paths_.end() ? std::nullopt : std::optional(found->second.bit);
}

std::string_view GivenColumns::MarkOf(const Chunk& versions, int64_t row) const {
  if (!has_marks()) return usual_;
  const arrow::ArrayData& marks =
      *versions[versions.size() - payload_->num_fields() + mark_column_];
  return marks.IsNull(row) ? std::string_view(usual_) : Strings(marks)[row];
}

}  // namespace weir::write
