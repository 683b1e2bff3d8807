#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>

#include <cmath>
#include <format>

#include "base/text.h"
#include "sql/bind/builder.h"
#include "sql/functions/calendar.h"
#include "sql/functions/functions.h"

namespace weir::sql {
namespace {

using arrow::Type;

void WriteShifted(Int128 value, int shift, ColumnWriter& out) {
  const std::optional<Int128> shifted = shift == 0 ? value : Shifted(value, shift);
  if (!shifted) out.Overflow();
  out.Exact(*shifted);
}

std::string RealText(double value, bool is_float) {
  if (!std::isfinite(value)) return std::isnan(value) ? "nan" : value < 0 ? "-inf" : "inf";
  const auto shortest = [&](std::chars_format form) {
    std::array<char, 64> text{};
    const auto end = is_float
                         ? std::to_chars(text.begin(), text.end(), static_cast<float>(value), form)
                         : std::to_chars(text.begin(), text.end(), value, form);
    return std::string(text.data(), end.ptr);
  };
  if (value != 0 && (std::abs(value) < 1e-4 || std::abs(value) >= 1e16))
    return shortest(std::chars_format::scientific);
  const std::string text = shortest(std::chars_format::fixed);
  return text.find('.') == std::string::npos ? text + ".0" : text;
}

std::string DateText(int64_t days) {
  CheckNotTooFar(days);
  return DayToText(days);
}

std::string TimestampText(int64_t micros) {
  CheckNotTooFar(DaysOf(micros));
  std::string text;
  AppendDateAndTime(FloorDivide(micros, 1'000'000), text);
  std::string fraction = std::format(".{:06}", FloorRest(micros, 1'000'000));
  fraction.erase(fraction.find_last_not_of(".0") + 1);
  return text + fraction;
}

Kernel CastToText(const TypePtr& from) {
  if (from->num_fields() > 0 || arrow::is_time(from->id())) return nullptr;
  return Strict([from](Operands in, int64_t row, ColumnWriter& out) {
    if (in[0].kind() == ValueKind::kReal)
      return out.Text(RealText(in[0].Real(row), from->id() == Type::FLOAT));
    if (in[0].kind() == ValueKind::kText) {
      if (!IsUtf8(in[0].Text(row))) Refuse("these bytes are not UTF-8 text");
      return out.Text(in[0].Text(row));
    }
    const Int128 value = in[0].Exact(row);
    const auto low = static_cast<int64_t>(value);
    if (from->id() == Type::BOOL) return out.Text(value != 0 ? "true" : "false");
    if (from->id() == Type::DATE32) return out.Text(DateText(low));
    if (from->id() == Type::TIMESTAMP) return out.Text(TimestampText(low));
    std::string digits =
        arrow::Decimal128(static_cast<int64_t>(value >> 64), low).ToIntegerString();
    if (const size_t scale = FractionDigitsOf(*from); scale > 0) {
      const size_t sign = value < 0 ? 1 : 0;
      if (digits.size() - sign <= scale)
        digits.insert(sign, scale + 1 - (digits.size() - sign), '0');
      digits.insert(digits.size() - scale, ".");
    }
    out.Text(digits);
  });
}

// Returns false if the text is not of the type.
bool WriteParsed(std::string_view text, const arrow::DataType& type, ColumnWriter& out) {
  if (type.id() == Type::BOOL) {
    const std::string word = ToLower(text);
    const bool is_true = word == "true" || word == "t" || word == "1";
    out.Flag(is_true);
    return is_true || word == "false" || word == "f" || word == "0";
  }
  if (IsDateOrTimestamp(type)) {
    const std::optional<Number> time = ParseTime(text);
    if (!time) return false;
    const auto micros = static_cast<int64_t>((time->digits - (time->digits & 1)) / 10);
    out.Exact(type.id() == Type::DATE32 ? DaysOf(micros) : micros);
    return true;
  }
  if (arrow::is_floating(type.id())) {
    const std::optional<double> number =
        ParseNumber<double>(text.starts_with('+') ? text.substr(1) : text);
    if (number) out.Real(*number);
    return number.has_value();
  }
  const std::optional<Number> number = ParseExact(text);
  if (number) WriteShifted(number->digits, FractionDigitsOf(type) - number->scale, out);
  return number.has_value();
}

Kernel CastFromText(const TypePtr& to) {
  if (to->id() == Type::BINARY)
    return Strict([](Operands in, int64_t row, ColumnWriter& out) { out.Text(in[0].Text(row)); });
  if (!IsNumber(*to) && !IsDateOrTimestamp(*to) && to->id() != Type::BOOL) return nullptr;
  return Strict([to](Operands in, int64_t row, ColumnWriter& out) {
    const std::string_view text = in[0].Text(row);
    if (WriteParsed(Trim(text), *to, out)) return;
    Refuse(Concat(Quoted(text), " cannot be read as ", *to,
                  "; correct it, or leave it out with CASE or WHERE"));
  });
}

Kernel CastTime(const TypePtr& from, const TypePtr& to) {
  if (to->id() == Type::DATE32) {
    return Strict([](Operands in, int64_t row, ColumnWriter& out) {
      out.Exact(DaysOf(static_cast<int64_t>(in[0].Exact(row))));
    });
  }
  const Int128 factor =
      from->id() == Type::DATE32 ? kMicrosPerDay : PowerOfTen(6 - UnitScale(*from));
  return Strict([factor](Operands in, int64_t row, ColumnWriter& out) {
    out.Exact(in[0].Exact(row) * factor);
  });
}

Kernel CastNumber(const TypePtr& from, const TypePtr& to) {
  const bool is_real = arrow::is_floating(from->id());
  const int scale = FractionDigitsOf(*from);
  // These cannot fail, and come before most comparisons of two columns of different types.
  if ((IsWhole(*from) || is_real) &&
      (to->id() == Type::DOUBLE || (!is_real && to->id() == Type::INT64))) {
    return [](const Chunk& in, int64_t, const TypePtr& type, arrow::MemoryPool* pool) {
      arrow::compute::ExecContext context(pool);
      return OrThrow(
                 arrow::compute::Cast(in[0], arrow::compute::CastOptions::Unsafe(type), &context))
          .array();
    };
  }
  if (to->id() == Type::BOOL) {
    return Strict([is_real](Operands in, int64_t row, ColumnWriter& out) {
      out.Flag(is_real ? in[0].Real(row) != 0 : in[0].Exact(row) != 0);
    });
  }
  if (arrow::is_floating(to->id())) {
    return Strict([=, is_float = to->id() == Type::FLOAT](Operands in, int64_t row,
                                                          ColumnWriter& out) {
      const double value = is_real ? in[0].Real(row) : ToDouble(in[0].Exact(row), scale);
      if (is_float && std::isfinite(value) && std::abs(value) > std::numeric_limits<float>::max())
        out.Overflow();
      out.Real(value);
    });
  }
  const int shift = FractionDigitsOf(*to) - scale;
  if (!is_real)
    return Strict([shift](Operands in, int64_t row, ColumnWriter& out) {
      WriteShifted(in[0].Exact(row), shift, out);
    });
  return Strict([factor = ToDouble(PowerOfTen(shift), 0), is_whole = IsWhole(*to)](
                    Operands in, int64_t row, ColumnWriter& out) {
    const double value =
        is_whole ? std::nearbyint(in[0].Real(row)) : std::round(in[0].Real(row) * factor);
    if (std::isnan(value) || std::abs(value) >= 1e38) out.Overflow();
    out.Exact(static_cast<Int128>(value));
  });
}

}  // namespace

std::optional<Int128> Shifted(Int128 value, int shift) {
  if (value == 0 || shift < -kMaxDigits) return 0;
  if (shift >= 0) {
    if (shift > kMaxDigits || __builtin_mul_overflow(value, PowerOfTen(shift), &value))
      return std::nullopt;
    return value;
  }
  const Int128 half = PowerOfTen(-shift) / 2;
  return (value < 0 ? value - half : value + half) / (2 * half);
}

double ToDouble(Int128 value, int fraction_digits) {
  constexpr Int128 kMostExact = Int128{1} << 53;
  if (fraction_digits <= 15 && value < kMostExact && value > -kMostExact) {
    return static_cast<double>(static_cast<int64_t>(value)) /
           static_cast<double>(static_cast<int64_t>(PowerOfTen(fraction_digits)));
  }
  return static_cast<double>(static_cast<long double>(value) /
                             static_cast<long double>(PowerOfTen(fraction_digits)));
}

Kernel CastKernel(const TypePtr& from, const TypePtr& to) {
  const auto counts = [](const TypePtr& type) {
    return IsNumber(*type) || type->id() == Type::BOOL;
  };
  if (to->id() == Type::STRING) return CastToText(from);
  if (from->id() == Type::STRING ||
      (from->id() == Type::FIXED_SIZE_BINARY && to->id() == Type::BINARY))
    return CastFromText(to);
  if ((IsDateOrTimestamp(*from) && IsDateOrTimestamp(*to)) ||
      (arrow::is_time(from->id()) && to->id() == Type::TIME64))
    return CastTime(from, to);
  return counts(from) && counts(to) ? CastNumber(from, to) : nullptr;
}

TypePtr TypeOfNumber(std::string_view text) {
  if (ParseNumber<int32_t>(text)) return arrow::int32();
  if (ParseNumber<int64_t>(text)) return arrow::int64();
  const std::optional<Number> number = ParseExact(text);
  if (!number || number->scale > kMaxDigits || text.find_first_of("eE") != std::string_view::npos)
    return arrow::float64();
  int digits = number->scale + 1;
  while (digits < kMaxDigits && number->digits / PowerOfTen(digits) != 0) ++digits;
  return DecimalType(digits - number->scale, number->scale);
}

}  // namespace weir::sql
