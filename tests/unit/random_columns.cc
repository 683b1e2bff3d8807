#include "random_columns.h"

#include "support.h"

namespace weir::test {
namespace {

class ColumnMaker {
 public:
  explicit ColumnMaker(std::mt19937_64& random)
      : random_(random),
        distinct_(std::array<uint64_t, 5>{1, 3, 300, 20'000, UINT64_MAX}[random() % 5]),
        null_percent_(std::array{0, 0, 1, 50, 99, 100}[random() % 6]),
        run_(std::array{1, 1, 9, 700}[random() % 4]),
        salt_(random()) {}

  void Append(const arrow::Field& field, arrow::ArrayBuilder& builder) {
    if (random_() % run_ == 0) {
      is_null_ = random_() % 100 < null_percent_;
      number_ = ((random_() % distinct_) + salt_) * 0x9E3779B97F4A7C15;
    }
    if (is_null_ && field.nullable()) return Must(builder.AppendNull());
    const arrow::DataType& type = *field.type();
    if (type.id() == arrow::Type::STRUCT) {
      Must(static_cast<arrow::StructBuilder&>(builder).Append());
      for (int i = 0; i < type.num_fields(); ++i) Append(*type.field(i), *builder.child(i));
    } else if (type.id() == arrow::Type::LIST) {
      auto& list = static_cast<arrow::ListBuilder&>(builder);
      Must(list.Append());
      for (int items = Items(); items > 0; --items) Append(*type.field(0), *list.value_builder());
    } else if (type.id() == arrow::Type::MAP) {
      auto& map = static_cast<arrow::MapBuilder&>(builder);
      const auto& map_type = static_cast<const arrow::MapType&>(type);
      Must(map.Append());
      for (int items = Items(); items > 0; --items) {
        Append(*map_type.key_field(), *map.key_builder());
        Append(*map_type.item_field(), *map.item_builder());
      }
    } else {
      Must(builder.AppendScalar(*Value(field.type())));
    }
  }

 private:
  int Items() { return static_cast<int>(random_() % (random_() % 500 == 0 ? 400 : 3)); }

  std::string Text() const {
    if (number_ % 1013 == 0) return std::string(4090 + (number_ % 12), 'a' + (number_ % 26));
    const std::string digits = std::to_string(number_);
    return (number_ % 3 == 0 ? "the same é beginning" : "") + digits.substr(0, number_ % 23);
  }

  double Real() const {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr std::array kOdd = {0.0, -0.0, kInfinity, -kInfinity,
                                 std::numeric_limits<double>::quiet_NaN()};
    const size_t odd = (number_ >> 32) % (distinct_ < 10 ? 8 : 9000);
    return odd < kOdd.size() ? kOdd[odd] : static_cast<double>(static_cast<int64_t>(number_));
  }

  std::shared_ptr<arrow::Scalar> Value(const std::shared_ptr<arrow::DataType>& type) const {
    const std::string bytes(reinterpret_cast<const char*>(&number_), sizeof number_);
    switch (type->id()) {
      case arrow::Type::BOOL:
        return arrow::MakeScalar(number_ >> 63 == 1);
      case arrow::Type::FLOAT:
        return arrow::MakeScalar(static_cast<float>(Real()));
      case arrow::Type::DOUBLE:
        return arrow::MakeScalar(Real());
      case arrow::Type::STRING:
        return arrow::MakeScalar(Text());
      case arrow::Type::BINARY:
        return std::make_shared<arrow::BinaryScalar>(bytes.substr(0, number_ % 9));
      case arrow::Type::FIXED_SIZE_BINARY:
        return std::make_shared<arrow::FixedSizeBinaryScalar>(bytes.substr(0, type->byte_width()));
      case arrow::Type::DECIMAL128: {
        const int precision = static_cast<const arrow::DecimalType&>(*type).precision();
        const arrow::Decimal128 any(static_cast<int64_t>(number_), number_ * 31);
        return std::make_shared<arrow::Decimal128Scalar>(
            any % arrow::Decimal128::GetScaleMultiplier(precision), type);
      }
      default:
        return type->byte_width() == 4
                   ? Must(arrow::MakeScalar(type, static_cast<int32_t>(number_)))
                   : Must(arrow::MakeScalar(type, static_cast<int64_t>(number_)));
    }
  }

  std::mt19937_64& random_;
  uint64_t distinct_;
  uint64_t null_percent_;
  uint64_t run_;
  uint64_t salt_;
  bool is_null_ = false;
  uint64_t number_ = 0;
};

}  // namespace

arrow::DataTypeVector FlatTypes() {
  return {arrow::boolean(),         arrow::int32(),
          arrow::int64(),           arrow::float32(),
          arrow::float64(),         arrow::utf8(),
          arrow::binary(),          arrow::fixed_size_binary(3),
          arrow::date32(),          arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"),
          arrow::decimal128(2, 1),  arrow::decimal128(9, 2),
          arrow::decimal128(10, 2), arrow::decimal128(18, 0),
          arrow::decimal128(21, 3), arrow::decimal128(38, 10)};
}

arrow::DataTypeVector NestedTypes() {
  const auto list = [](const std::shared_ptr<arrow::DataType>& type, bool nullable) {
    return arrow::list(arrow::field("element", type, nullable));
  };
  const auto pair =
      arrow::struct_({arrow::field("a", arrow::int64(), false), arrow::field("b", arrow::utf8())});
  return {pair, list(arrow::boolean(), true), list(list(arrow::utf8(), false), true),
          list(pair, true), arrow::map(arrow::utf8(), arrow::decimal128(10, 2))};
}

std::shared_ptr<arrow::Array> RandomColumn(const arrow::Field& field, int64_t rows,
                                           std::mt19937_64& random) {
  const auto builder = Must(arrow::MakeBuilder(field.type()));
  ColumnMaker maker(random);
  const auto before = static_cast<int64_t>(random() % 2 * (random() % 20));
  for (int64_t row = 0; row < before + rows; ++row) maker.Append(field, *builder);
  return Must(builder->Finish())->Slice(before);
}

}  // namespace weir::test
