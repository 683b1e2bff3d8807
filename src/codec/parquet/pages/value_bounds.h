#pragma once

#include <parquet/type_fwd.h>

#include <cmath>
#include <optional>
#include <string>

#include "codec/parquet/pages/plain_values.h"

namespace parquet {
class EncodedStatistics;
}

namespace weir::pq {

// The least and the greatest value of a page or a column chunk, as Parquet's statistics have them.
class ValueBounds {
 public:
  explicit ValueBounds(const parquet::ColumnDescriptor& leaf);

  // Takes in the values in the rows from `begin` up to `end`, as they are stored.
  template <typename Values>
  void Widen(const Values& values, int64_t begin, int64_t end) {
    switch (order_) {
      case Order::kInt32:
        return WidenNumbers<int32_t>(values, begin, end);
      case Order::kInt64:
        return WidenNumbers<int64_t>(values, begin, end);
      case Order::kFloat:
        return WidenNumbers<float>(values, begin, end);
      case Order::kDouble:
        return WidenNumbers<double>(values, begin, end);
      default:
        return WidenBytes(values, begin, end);
    }
  }
  void Widen(const ValueBounds& other);
  void Clear() {
    bounds_.reset();
    has_nan_ = false;
  }

  // Leaves out a bound that is too long, and both where there is a NaN: Spark has NaN above all
  // numbers, and would skip it by their maximum.
  void CopyTo(parquet::EncodedStatistics& statistics) const;

 private:
  enum class Order : uint8_t { kInt32, kInt64, kFloat, kDouble, kBytes, kSignedBytes };

  template <typename Number, typename Values>
  void WidenNumbers(const Values& values, int64_t begin, int64_t end) {
    using Limits = std::numeric_limits<Number>;
    Number least = Limits::has_infinity ? Limits::infinity() : Limits::max();
    Number greatest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
    bool has_nan = false;
    for (int64_t row = begin; row < end; ++row) {
      const auto number = LoadAt<Number>(values[row].data());
      if constexpr (Limits::has_quiet_NaN) has_nan |= std::isnan(number);
      least = number < least ? number : least;
      greatest = number > greatest ? number : greatest;
    }
    has_nan_ |= has_nan;
    if (greatest < least) return;
    // Either zero may stand for both.
    if (least == 0) least = -Number{0};
    if (greatest == 0) greatest = 0;
    Include({reinterpret_cast<const char*>(&least), sizeof least},
            {reinterpret_cast<const char*>(&greatest), sizeof greatest});
  }

  template <typename Values>
  void WidenBytes(const Values& values, int64_t begin, int64_t end) {
    if (begin == end) return;
    const uint64_t sign = order_ == Order::kSignedBytes ? uint64_t{1} << 63 : 0;
    const auto keyed = [&](int64_t row) {
      return std::pair(KeyPrefix(values[row], 0) ^ sign, values[row]);
    };
    auto least = keyed(begin);
    auto greatest = least;
    for (int64_t row = begin + 1; row < end; ++row) {
      const auto value = keyed(row);
      if (value > greatest) {
        greatest = value;
      } else if (value < least) {
        least = value;
      }
    }
    Include(least.second, greatest.second);
  }

  void Include(std::string_view least, std::string_view greatest);
  bool Less(std::string_view left, std::string_view right) const;

  Order order_;
  bool has_nan_ = false;
  std::optional<std::pair<std::string, std::string>> bounds_;
};

}  // namespace weir::pq
