#include <array>

#include "base/text.h"
#include "sql/functions/calendar.h"
#include "sql/functions/functions.h"

namespace weir::sql {
namespace {

namespace chrono = std::chrono;

// Its length is in months or in microseconds, and the other is 0.
struct TimeUnit {
  std::string_view name;
  int64_t months;
  int64_t micros;
};
constexpr std::array<TimeUnit, 8> kTimeUnits = {{{"year", 12, 0},
                                                 {"quarter", 3, 0},
                                                 {"month", 1, 0},
                                                 {"week", 0, 7 * kMicrosPerDay},
                                                 {"day", 0, kMicrosPerDay},
                                                 {"hour", 0, 3'600'000'000},
                                                 {"minute", 0, 60'000'000},
                                                 {"second", 0, 1'000'000}}};

TimeUnit UnitNamed(const Builder& builder, std::string_view name) {
  if (name.ends_with('s')) name.remove_suffix(1);
  const auto* unit = std::ranges::find(kTimeUnits, name, &TimeUnit::name);
  if (unit == kTimeUnits.end())
    builder.Fail("the unit must be year, quarter, month, week, day, hour, minute or second");
  return *unit;
}

std::string WordIn(const Builder& builder, const ExprPtr& operand) {
  if (operand->kind != Expr::kConstant || operand->is_null() ||
      operand->type->id() != arrow::Type::STRING) {
    builder.Fail("the unit must be a text in quotes, such as 'month'");
  }
  return ToLower(ColumnValues(*operand->constant).Text(0));
}

int64_t LongAt(const ColumnValues& column, int64_t row) {
  return static_cast<int64_t>(column.Exact(row));
}

// Counts from the start of the year 0.
int64_t MonthsOf(chrono::year_month_day date) {
  return (int64_t{12} * static_cast<int>(date.year())) + static_cast<unsigned>(date.month()) - 1;
}

chrono::year_month MonthAt(Int128 months) {
  if (months > 12 * kFurthestYear || months < -12 * kFurthestYear)
    Refuse("a date is more than 30,000 years away");
  return chrono::year(0) / chrono::January + chrono::months(static_cast<int64_t>(months));
}

// Monday is 0.
int64_t WeekdayOf(int64_t days) { return FloorRest(days + 3, 7); }
int64_t DayOfYear(int64_t days) { return days - DaysOf(DateOf(days).year() / 1 / 1) + 1; }

// How many whole units there are up to the time, from some fixed start.
int64_t CountUnits(int64_t micros, const TimeUnit& unit) {
  if (unit.months > 0) return FloorDivide(MonthsOf(DateOf(DaysOf(micros))), unit.months);
  return unit.name == "week" ? FloorDivide(DaysOf(micros) + 3, 7)
                             : FloorDivide(micros, unit.micros);
}

ExprPtr Truncate(const Builder& builder, const Exprs& operands) {
  const TimeUnit unit = UnitNamed(builder, WordIn(builder, operands[0]));
  return builder.Call(
      Concat("date_trunc ", unit.name), TimestampType(),
      {Expect(builder, operands[1], TimestampType())},
      Strict([unit](Operands in, int64_t row, ColumnWriter& out) {
        const Int128 count = CountUnits(LongAt(in[0], row), unit);
        if (unit.months > 0)
          return out.Exact(Int128{DaysOf(MonthAt(count * unit.months) / 1)} * kMicrosPerDay);
        out.Exact((count * unit.micros) - (unit.name == "week" ? 3 * kMicrosPerDay : 0));
      }));
}

// datediff(end, start) in days, or date_diff(unit, start, end).
ExprPtr Difference(const Builder& builder, Exprs operands) {
  if (operands.size() == 2) operands = {builder.Text("day"), operands[1], operands[0]};
  const TimeUnit unit = UnitNamed(builder, WordIn(builder, operands[0]));
  return builder.Call(Concat("date_diff ", unit.name), arrow::int64(),
                      {Expect(builder, operands[1], TimestampType()),
                       Expect(builder, operands[2], TimestampType())},
                      Strict([unit](Operands in, int64_t row, ColumnWriter& out) {
                        const int64_t start = LongAt(in[0], row);
                        const int64_t end = LongAt(in[1], row);
                        out.Exact(unit.name == "week"
                                      ? (DaysOf(end) - DaysOf(start)) / 7
                                      : CountUnits(end, unit) - CountUnits(start, unit));
                      }));
}

using Part = int64_t (*)(int64_t);

std::vector<std::pair<const char*, Part>> PartsOfDates() {
  return {{"year", [](int64_t days) -> int64_t { return static_cast<int>(DateOf(days).year()); }},
          {"quarter",
           [](int64_t days) -> int64_t {
             return (static_cast<unsigned>(DateOf(days).month()) + 2) / 3;
           }},
          {"month",
           [](int64_t days) -> int64_t { return static_cast<unsigned>(DateOf(days).month()); }},
          {"day dayofmonth",
           [](int64_t days) -> int64_t { return static_cast<unsigned>(DateOf(days).day()); }},
          {"dayofyear doy", DayOfYear},
          {"isodow", [](int64_t days) { return WeekdayOf(days) + 1; }},
          {"week weekofyear",
           [](int64_t days) { return (DayOfYear(days - WeekdayOf(days) + 3) + 6) / 7; }}};
}

void DefineParts(Functions& all) {
  std::vector<std::string> names = {"hour", "minute", "second"};
  for (const auto& [aliases, part] : PartsOfDates()) {
    Define(all, aliases, {arrow::date32()}, arrow::int64(),
           Strict([part](Operands in, int64_t row, ColumnWriter& out) {
             out.Exact(part(LongAt(in[0], row)));
           }));
    std::ranges::move(Split(aliases, ' '), std::back_inserter(names));
  }
  for (size_t i = kTimeUnits.size() - 3; i < kTimeUnits.size(); ++i) {
    Define(
        all, kTimeUnits[i].name, {TimestampType()}, arrow::int64(),
        Strict([i](Operands in, int64_t row, ColumnWriter& out) {
          out.Exact(FloorRest(LongAt(in[0], row), kTimeUnits[i - 1].micros) / kTimeUnits[i].micros);
        }));
  }
  all["date_part"] = {2, 2, [names](const Builder& builder, const Exprs& in) {
                        const std::string name = WordIn(builder, in[0]);
                        if (std::ranges::count(names, name) == 0)
                          builder.Fail("the part must be one of " + Join(names, ", "));
                        return Apply(builder, name, {in[1]});
                      }};
}

}  // namespace

ExprPtr AddInterval(const Builder& builder, const ExprPtr& time, const ExprPtr& count,
                    std::string_view unit_name) {
  const TimeUnit unit = UnitNamed(builder, unit_name);
  const bool stays_date =
      time->type->id() == arrow::Type::DATE32 && unit.micros % kMicrosPerDay == 0;
  const TypePtr type = stays_date ? time->type : TimestampType();
  const int64_t per_day = stays_date ? 1 : kMicrosPerDay;
  return builder.Call(
      Concat("add ", unit.name), type,
      {Expect(builder, time, type), Expect(builder, count, arrow::int64())},
      Strict([=](Operands in, int64_t row, ColumnWriter& out) {
        const Int128 value = in[0].Exact(row);
        if (unit.months == 0) {
          const Int128 sum = value + (in[1].Exact(row) * (unit.micros / (kMicrosPerDay / per_day)));
          CheckNotTooFar(sum / per_day);
          return out.Exact(sum);
        }
        const int64_t days = FloorDivide(LongAt(in[0], row), per_day);
        const chrono::year_month month =
            MonthAt(MonthsOf(DateOf(days)) + (in[1].Exact(row) * unit.months));
        const chrono::day day = std::min(DateOf(days).day(), (month / chrono::last).day());
        out.Exact(value + (Int128{DaysOf(month / day) - days} * per_day));
      }));
}

void DefineTimeFunctions(Functions& all) {
  using Make = const Builder&;
  const TypePtr& date = arrow::date32();
  const TypePtr& whole = arrow::int64();
  DefineParts(all);
  all["date_trunc"] = {2, 2, Truncate};
  all["datediff"] = all["date_diff"] = {2, 3, Difference};
  all["to_date"] =
      all["date"] = {1, 1, [date](Make b, const Exprs& in) { return b.Cast(in[0], date); }};
  all["date_add"] = {2, 2, [date](Make b, const Exprs& in) {
                       return AddInterval(b, Expect(b, in[0], date), in[1], "day");
                     }};
  all["date_sub"] = {2, 2, [](Make b, const Exprs& in) {
                       return Apply(b, "date_add", {in[0], Apply(b, "-", {in[1]})});
                     }};
  all["add_months"] = {2, 2, [date](Make b, const Exprs& in) {
                         return AddInterval(b, Expect(b, in[0], date), in[1], "month");
                       }};
  Define(all, "last_day", {date}, date, Strict([](Operands in, int64_t row, ColumnWriter& out) {
           out.Exact(DaysOf(MonthAt(MonthsOf(DateOf(LongAt(in[0], row)))) / chrono::last));
         }));
  Define(all, "make_date", {whole, whole, whole}, date,
         Strict([](Operands in, int64_t row, ColumnWriter& out) {
           const chrono::year_month month = MonthAt((12 * in[0].Exact(row)) + in[1].Exact(row) - 1);
           const int64_t day = LongAt(in[2], row);
           if (static_cast<int>(month.year()) != in[0].Exact(row) || day < 1 ||
               day > static_cast<unsigned>((month / chrono::last).day())) {
             Refuse(Concat("there is no date ", LongAt(in[0], row), "-", LongAt(in[1], row), "-",
                           day));
           }
           out.Exact(DaysOf(month / static_cast<int>(day)));
         }));
}

}  // namespace weir::sql
