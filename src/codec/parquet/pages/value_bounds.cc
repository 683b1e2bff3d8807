#include "codec/parquet/pages/value_bounds.h"

#include <parquet/schema.h>
#include <parquet/statistics.h>

namespace weir::pq {
namespace {

constexpr size_t kMostBoundBytes = 4096;

}  // namespace

ValueBounds::ValueBounds(const parquet::ColumnDescriptor& leaf) {
  switch (leaf.physical_type()) {
    case parquet::Type::INT32:
      order_ = Order::kInt32;
      break;
    case parquet::Type::INT64:
      order_ = Order::kInt64;
      break;
    case parquet::Type::FLOAT:
      order_ = Order::kFloat;
      break;
    case parquet::Type::DOUBLE:
      order_ = Order::kDouble;
      break;
    default:
      order_ = leaf.logical_type()->is_decimal() ? Order::kSignedBytes : Order::kBytes;
  }
}

void ValueBounds::Widen(const ValueBounds& other) {
  has_nan_ |= other.has_nan_;
  if (other.bounds_) Include(other.bounds_->first, other.bounds_->second);
}

void ValueBounds::Include(std::string_view least, std::string_view greatest) {
  // One byte more than may be written keeps both the order and the fact that it is too long.
  least = least.substr(0, kMostBoundBytes + 1);
  greatest = greatest.substr(0, kMostBoundBytes + 1);
  if (!bounds_) bounds_.emplace(least, greatest);
  if (Less(least, bounds_->first)) bounds_->first = least;
  if (Less(bounds_->second, greatest)) bounds_->second = greatest;
}

bool ValueBounds::Less(std::string_view left, std::string_view right) const {
  const auto less_as = [&]<typename Number>(Number) {
    return LoadAt<Number>(left.data()) < LoadAt<Number>(right.data());
  };
  switch (order_) {
    case Order::kInt32:
      return less_as(int32_t{});
    case Order::kInt64:
      return less_as(int64_t{});
    case Order::kFloat:
      return less_as(float{});
    case Order::kDouble:
      return less_as(double{});
    case Order::kSignedBytes:
      return left[0] != right[0] ? less_as(int8_t{}) : left < right;
    default:
      return left < right;
  }
}

void ValueBounds::CopyTo(parquet::EncodedStatistics& statistics) const {
  if (!bounds_ || has_nan_) return;
  statistics.set_min(bounds_->first).set_max(bounds_->second);
  statistics.is_min_value_exact = statistics.is_max_value_exact = true;
  statistics.ApplyStatSizeLimits(kMostBoundBytes);
}

}  // namespace weir::pq
