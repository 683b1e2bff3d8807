#pragma once

#include <map>
#include <string>
#include <vector>

#include "ingest/text_values.h"

namespace weir {

// The type of a value of text input, nested or not, from all the places where it has been seen.
// The guess for a whole row is an object.
class ShapeGuess {
 public:
  // Each returns null if the value has had another shape before.
  TypeGuess* AsScalar() { return Become(Shape::kScalar) ? &scalar_ : nullptr; }
  ShapeGuess* AsObject() { return Become(Shape::kObject) ? this : nullptr; }
  ShapeGuess* AsArrayItem() { return Become(Shape::kArray) ? &Field("element") : nullptr; }

  // Of an object. Fields keep the order in which they first appear.
  ShapeGuess& Field(std::string_view name);

  // For the field at a dotted path, if there is one.
  void RuleOut(std::string_view path, TypeGuess::Candidate candidate);

  bool has_had_value() const { return shape_ != Shape::kUnknown; }

  // A string, for a value that has only ever been null.
  std::shared_ptr<arrow::DataType> type() const;

 private:
  enum class Shape : uint8_t { kUnknown, kScalar, kObject, kArray };

  bool Become(Shape shape) {
    if (shape_ == Shape::kUnknown) shape_ = shape;
    return shape_ == shape;
  }

  Shape shape_ = Shape::kUnknown;
  TypeGuess scalar_;
  std::vector<std::string> order_;
  std::map<std::string, std::unique_ptr<ShapeGuess>, std::less<>> fields_;
};

}  // namespace weir
