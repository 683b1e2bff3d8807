#include "ingest/shape_guess.h"

#include <arrow/type.h>

#include "base/text.h"
#include "format/table_schema.h"

namespace weir {

ShapeGuess& ShapeGuess::Field(std::string_view name) {
  constexpr size_t kMaxFields = 10'000;
  if (const auto found = fields_.find(name); found != fields_.end()) return *found->second;
  if (order_.size() == kMaxFields) {
    throw std::length_error("there are more than 10,000 columns or fields; are they data?");
  }
  return *(fields_[order_.emplace_back(name)] = std::make_unique<ShapeGuess>());
}

void ShapeGuess::RuleOut(std::string_view path, TypeGuess::Candidate candidate) {
  ShapeGuess* guess = this;
  for (const std::string& name : Split(path, '.')) {
    const auto found = guess->fields_.find(name);
    if (found == guess->fields_.end()) return;
    guess = found->second.get();
  }
  guess->scalar_.RuleOut(candidate);
}

std::shared_ptr<arrow::DataType> ShapeGuess::type() const {
  if (shape_ == Shape::kArray) return arrow::list(fields_.begin()->second->type());
  if (shape_ != Shape::kObject) return scalar_.type();
  arrow::FieldVector fields;
  for (const std::string& name : order_) {
    const auto type = name == kIsDeletedColumn ? arrow::boolean() : fields_.at(name)->type();
    fields.push_back(arrow::field(name, type));
  }
  return arrow::struct_(fields);
}

}  // namespace weir
