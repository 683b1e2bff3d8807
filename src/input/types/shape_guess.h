#pragma once

#include <map>
#include <string>
#include <vector>

#include "input/types/type_guess.h"
#include "schema/column_names.h"

namespace weir::input {

// What has been seen of a value of text input, nested or not. The guess for a whole row is an
// object.
class ShapeGuess {
 public:
  enum class Shape : uint8_t { kUnknown, kScalar, kObject, kArray };

  // `known` is its type, if it has one. Fields that a `closed` type lacks are not looked at.
  explicit ShapeGuess(std::shared_ptr<arrow::DataType> known = nullptr, bool is_closed = false);

  // Each returns null if the value has had another shape before, or need not be looked at.
  TypeGuess* AsScalar() { return Become(Shape::kScalar) && !is_settled_ ? &scalar_ : nullptr; }
  ShapeGuess* AsObject() { return Become(Shape::kObject) ? this : nullptr; }
  ShapeGuess* AsArrayItem() { return Become(Shape::kArray) ? Field("") : nullptr; }

  // The guess for an object's member, or null if that is not looked at. A map has just one.
  ShapeGuess* Field(std::string_view spelling);

  void Merge(const ShapeGuess& later);

  Shape shape() const { return shape_; }
  const TypeGuess& scalar() const { return scalar_; }
  // In the order that they first came, and as they were then spelt.
  const std::vector<std::unique_ptr<ShapeGuess>>& fields() const { return fields_; }
  const std::string& spelling() const { return spelling_; }

  bool is_unnamed = false;  // The header has no name for it.

 private:
  bool Become(Shape shape) {
    if (shape_ == Shape::kUnknown) shape_ = shape;
    return shape_ == shape;
  }
  std::optional<size_t> AddField(std::string_view spelling);

  std::shared_ptr<arrow::DataType> known_;
  bool is_closed_;
  bool is_settled_ = false;  // No value can change how it is read.
  bool has_one_field_ = false;
  bool is_row_ = true;
  Shape shape_ = Shape::kUnknown;
  std::string spelling_;
  TypeGuess scalar_;
  std::vector<std::unique_ptr<ShapeGuess>> fields_;
  size_t last_field_ = 0;
  size_t new_fields_ = 0;
  schema::NameIndex new_names_;  // Of those `fields_` that are not known.
  std::map<std::string, size_t, std::less<>> by_spelling_;  // Some that have been checked.
  schema::NameIndex known_names_;
  std::map<int, size_t> by_known_position_;
};

// FoldedName, or the name itself if nothing of it would be left.
std::string KeyOfName(std::string_view spelling);

// The first that is named so, in any spelling, or null.
std::shared_ptr<arrow::Field> FieldLike(const arrow::FieldVector& fields, const std::string& name);

// Fails if two spellings of one name differ in signs that may matter, as "C++" and "C#" do.
Status CheckSameName(std::string_view first, std::string_view second);

}  // namespace weir::input
