#include "input/folder_columns.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <deque>
#include <ranges>

#include "base/text.h"
#include "columns/gather.h"
#include "hudi/keys/partition_path.h"
#include "input/expectation.h"
#include "input/names.h"
#include "input/text/text_column.h"
#include "schema/type_conversion.h"
#include "storage/storage.h"

namespace weir::input {
namespace {

struct NamedFolder {
  std::string name;
  std::optional<std::string> text;  // Empty for null.
};

// Of two with one name, the deeper counts.
std::vector<NamedFolder> NamedFoldersOf(const InputFile& file) {
  std::vector<NamedFolder> folders;
  for (const std::string& folder : Split(FolderOf(file.name()), '/')) {
    const size_t equals = folder.find('=');
    if (equals == std::string::npos || equals != folder.rfind('=')) continue;
    NamedFolder named{UnescapePercent(folder.substr(0, equals))};
    if (!IsUtf8(named.name) || schema::StoredName(named.name).empty()) continue;
    if (folder.substr(equals + 1) != hudi::kDefaultPartition)
      named.text = UnescapePercent(folder.substr(equals + 1));
    std::erase_if(folders,
                  [&](const NamedFolder& own) { return schema::IsSameName(own.name, named.name); });
    folders.push_back(std::move(named));
  }
  return folders;
}

Result<std::shared_ptr<arrow::Scalar>> ReadFolderValue(const NamedFolder& folder,
                                                       const ColumnPlan& plan,
                                                       arrow::MemoryPool* pool) {
  TextColumn column(plan, pool);
  if (!folder.text) {
    column.AppendNull();
  } else if (!IsUtf8(*folder.text)) {
    return InvalidInput("it is not UTF-8; rename the folder");
  } else if (!column.Append(*folder.text, Written::kQuoted)) {
    return column.Refusal(*folder.text);
  }
  ARROW_ASSIGN_OR_RAISE(const ColumnPtr values, column.Finish());
  return arrow::MakeArray(values)->GetScalar(0);
}

Result<std::shared_ptr<arrow::Array>> WithNullsFilled(const std::shared_ptr<arrow::Array>& own,
                                                      const std::shared_ptr<arrow::Array>& filling,
                                                      arrow::MemoryPool* pool) {
  if (own == nullptr || own->null_count() == own->length()) return filling;
  ARROW_ASSIGN_OR_RAISE(
      const ColumnPtr converted,
      schema::ConvertInput(own->data(), *arrow::field("", filling->type()), pool));
  Picks picks(pool);
  for (int64_t row = 0; row < converted->length; ++row)
    picks.Add(converted->IsNull(row) ? 1 : 0, row);
  const std::array<const arrow::ArrayData*, 2> sources = {converted.get(), filling->data().get()};
  return GatherColumn(sources, picks, pool).Map(arrow::MakeArray);
}

// A member that a row of JSON lacks is not missing if a folder gives it.
Result<std::shared_ptr<arrow::RecordBatch>> WithoutMissingFlags(
    std::shared_ptr<arrow::RecordBatch> rows, const std::vector<FolderColumns::Value>& values) {
  const int index = rows->schema()->GetFieldIndex(kMissingMembersColumn);
  if (index < 0 || rows->column_data(index)->type->id() != arrow::Type::STRUCT) return rows;
  const ColumnPtr all = rows->column_data(index);
  ColumnPtr kept = all->Copy();
  kept->child_data.clear();
  arrow::FieldVector fields;
  for (int i = 0; i < all->type->num_fields(); ++i) {
    const auto& field = all->type->field(i);
    if (std::ranges::count(values, field->name(), &FolderColumns::Value::column) > 0) continue;
    fields.push_back(field);
    kept->child_data.push_back(all->child_data[i]);
  }
  if (fields.empty()) return rows->RemoveColumn(index);
  kept->type = arrow::struct_(fields);
  return rows->SetColumn(index, arrow::field(kMissingMembersColumn, kept->type),
                         arrow::MakeArray(kept));
}

}  // namespace

Result<FolderColumns> FolderColumns::Plan(const InputFiles& files, const PlanRequest& request) {
  ARROW_ASSIGN_OR_RAISE(const auto known, request.KnownRow());
  FolderColumns columns;
  // Each column is a row of its own, so that one which cannot be read spoils no other.
  std::deque<ShapeGuess> rows;
  std::vector<std::string> names;
  for (const auto& file : files) {
    for (const NamedFolder& folder : NamedFoldersOf(*file)) {
      if (!columns.names_.Has(folder.name)) {
        columns.names_.Add(folder.name, static_cast<int>(rows.size()));
        names.push_back(folder.name);
        rows.emplace_back(known, request.expected.ignores_other_columns());
      }
      const int position = columns.names_.Find(folder.name);
      ShapeGuess* column = rows[position].Field(names[position]);
      if (column == nullptr || !folder.text) continue;
      if (TypeGuess* guess = column->AsScalar())
        guess->Observe(*folder.text, Written::kQuoted, [&] { return file->name(); });
    }
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    InputExpectation expected = request.expected;
    expected.identity_paths.push_back(
        NameMatcher(known->fields(), "", expected).NameOf(names[i], 0));
    PlanRequest own{expected, request.options, {}, request.suggested};
    if (const auto declared = FieldLike(request.declared, names[i])) own.declared = {declared};
    Result<RowPlan> plan = PlanRow(rows[i], own);
    if (!plan.ok()) {
      columns.plans_.emplace_back(plan.status());
    } else if (rows[i].fields().empty()) {
      columns.plans_.emplace_back(ColumnPlan{.is_dropped = true});
    } else {
      columns.plans_.emplace_back(std::move(plan->row.children[0]));
      columns.guessed_paths_.merge(plan->guessed_paths);
      std::ranges::move(plan->remarks, std::back_inserter(columns.remarks_));
    }
  }
  return columns;
}

schema::NameIndex FolderColumns::NamesOf(const InputFile& file) const {
  schema::NameIndex own;
  if (plans_.empty()) return own;
  for (const NamedFolder& folder : NamedFoldersOf(file)) {
    own.Add(folder.name, 0);
    if (const auto& plan = plans_[names_.Find(folder.name)]; plan.ok()) own.Add(plan->name, 0);
  }
  return own;
}

std::vector<FolderColumns::Value> FolderColumns::ValuesOf(const InputFile& file,
                                                          arrow::MemoryPool* pool) const {
  std::vector<Value> values;
  if (plans_.empty()) return values;
  for (const NamedFolder& folder : NamedFoldersOf(file)) {
    const Result<ColumnPlan>& plan = plans_[names_.Find(folder.name)];
    if (!plan.ok()) {
      values.push_back({folder.name, plan.status()});
    } else if (!plan->is_dropped) {
      values.push_back({plan->name, At("the folder's column " + plan->name,
                                       ReadFolderValue(folder, *plan, pool))});
    }
  }
  return values;
}

Result<std::shared_ptr<arrow::RecordBatch>> WithFolderValues(
    std::shared_ptr<arrow::RecordBatch> rows, const std::vector<FolderColumns::Value>& values,
    arrow::MemoryPool* pool) {
  if (values.empty()) return rows;
  ARROW_ASSIGN_OR_RAISE(rows, WithoutMissingFlags(std::move(rows), values));
  const schema::NameIndex names(rows->schema()->field_names());
  for (const auto& [name, value] : values) {
    const int index = names.Find(name);
    const auto own = index >= 0 ? rows->column(index) : nullptr;
    if (own != nullptr && (own->null_count() == 0 || (value.ok() && !(*value)->is_valid))) continue;
    ARROW_RETURN_NOT_OK(value);
    ARROW_ASSIGN_OR_RAISE(auto column, arrow::MakeArrayFromScalar(**value, rows->num_rows(), pool));
    ARROW_ASSIGN_OR_RAISE(column, At("column " + name, WithNullsFilled(own, column, pool)));
    const auto field = arrow::field(name, column->type());
    ARROW_ASSIGN_OR_RAISE(rows, own != nullptr
                                    ? rows->SetColumn(index, field, column)
                                    : rows->AddColumn(rows->num_columns(), field, column));
  }
  return rows;
}

}  // namespace weir::input
