#include "input/types/shape_guess.h"

#include <arrow/type.h>

#include "base/text.h"

namespace weir::input {

std::string KeyOfName(std::string_view spelling) {
  std::string folded = schema::FoldedName(spelling);
  return folded.empty() ? std::string(spelling) : folded;
}

std::shared_ptr<arrow::Field> FieldLike(const arrow::FieldVector& fields, const std::string& name) {
  const auto found = std::ranges::find_if(
      fields, [&](const auto& field) { return schema::IsSameName(field->name(), name); });
  return found != fields.end() ? *found : nullptr;
}

Status CheckSameName(std::string_view first, std::string_view second) {
  const auto signs_of = [](std::string_view name) {
    std::string signs;
    std::ranges::copy_if(name, std::back_inserter(signs), [](char c) {
      return std::string_view("!#$%&*+<=>?@^|~").find(c) != std::string_view::npos;
    });
    return name.starts_with('-') ? "-" + signs : signs;
  };
  if (signs_of(first) == signs_of(second)) return Status::OK();
  return InvalidInput(Quoted(first), " and ", Quoted(second), " would both be named ",
                      schema::StoredName(first), "; rename one, or make their object a map with ",
                      Option("schema"));
}

ShapeGuess::ShapeGuess(std::shared_ptr<arrow::DataType> known, bool is_closed)
    : known_(std::move(known)), is_closed_(is_closed) {
  if (known_ == nullptr) return;
  const arrow::Type::type id = known_->id();
  has_one_field_ = id == arrow::Type::MAP || id == arrow::Type::LIST;
  is_settled_ = arrow::is_binary_like(id) || id == arrow::Type::BOOL;
  shape_ = id == arrow::Type::LIST ? Shape::kArray
                                   : (arrow::is_nested(id) ? Shape::kObject : Shape::kScalar);
  if (has_one_field_) known_names_.Add("", 0);
  for (int i = 0; id == arrow::Type::STRUCT && i < known_->num_fields(); ++i)
    known_names_.Add(known_->field(i)->name(), i);
}

std::optional<size_t> ShapeGuess::AddField(std::string_view spelling) {
  constexpr size_t kMostNewColumns = 10'000;
  constexpr size_t kMostNewFields = 1000;
  const int known = known_names_.Find(spelling);
  size_t index = fields_.size();
  std::shared_ptr<arrow::DataType> type;
  if (known >= 0) {
    index = by_known_position_.emplace(known, index).first->second;
    type = known_->field(known)->type();
    if (known_->id() == arrow::Type::MAP) type = type->field(1)->type();
  } else if (is_closed_) {
    return std::nullopt;
  } else if (const int earlier = new_names_.Find(spelling); earlier >= 0) {
    index = earlier;
  } else if (++new_fields_ > (is_row_ ? kMostNewColumns : kMostNewFields)) {
    OrThrow(InvalidInput(
        is_row_ ? "there are more than 10,000 columns"
                : Concat(Quoted(spelling_), " has more than 1,000 different members"),
        "; if their names are data, make their object a map or a string with ", Option("schema")));
  } else {
    new_names_.Add(spelling, static_cast<int>(index));
  }
  if (index == fields_.size()) {
    fields_.push_back(std::make_unique<ShapeGuess>(std::move(type), is_closed_));
    fields_.back()->spelling_ = spelling;
    fields_.back()->is_row_ = false;
  }
  if (const Status same = CheckSameName(fields_[index]->spelling_, spelling); !same.ok())
    OrThrow(RowError(0, same.message()));
  if (by_spelling_.size() < 4 * fields_.size()) by_spelling_.emplace(spelling, index);
  return index;
}

ShapeGuess* ShapeGuess::Field(std::string_view spelling) {
  if (has_one_field_) spelling = "";
  // Members nearly always come in the same order.
  if (++last_field_ >= fields_.size()) last_field_ = 0;
  if (fields_.empty() || fields_[last_field_]->spelling_ != spelling) {
    const auto found = by_spelling_.find(spelling);
    const std::optional<size_t> index =
        found != by_spelling_.end() ? found->second : AddField(spelling);
    if (!index) return nullptr;
    last_field_ = *index;
  }
  return fields_[last_field_].get();
}

void ShapeGuess::Merge(const ShapeGuess& later) {
  is_unnamed |= later.is_unnamed;
  if (later.shape_ == Shape::kUnknown || !Become(later.shape_)) return;
  scalar_.Merge(later.scalar_);
  for (const auto& field : later.fields_) {
    if (ShapeGuess* own = Field(field->spelling_)) own->Merge(*field);
  }
}

}  // namespace weir::input
