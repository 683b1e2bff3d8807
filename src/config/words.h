#pragma once

#include <map>
#include <string>

#include "weir/input.h"
#include "weir/options.h"

// The words for the values of public enums, in flags, arguments and stored options alike. The value
// that stands for no choice has none.
namespace weir::inline config {

template <typename Choice>
using Words = std::map<std::string, Choice>;

inline Words<TableType> WordsFor(TableType /*any*/) {
  return {{"mor", TableType::kMergeOnRead}, {"cow", TableType::kCopyOnWrite}};
}

inline Words<MissingColumns> WordsFor(MissingColumns /*any*/) {
  return {{"keep", MissingColumns::kKeep}, {"null", MissingColumns::kNull}};
}

inline Words<InputFormat> WordsFor(InputFormat /*any*/) {
  return {{"parquet", InputFormat::kParquet},
          {"arrow", InputFormat::kArrow},
          {"avro", InputFormat::kAvro},
          {"csv", InputFormat::kCsv},
          {"jsonl", InputFormat::kJsonLines}};
}

inline Words<Quoting> WordsFor(Quoting /*any*/) {
  return {{"double", Quoting::kDouble},
          {"backslash", Quoting::kBackslash},
          {"single", Quoting::kSingle},
          {"none", Quoting::kNone}};
}

inline Words<DateOrder> WordsFor(DateOrder /*any*/) {
  return {{"dmy", DateOrder::kDayFirst}, {"mdy", DateOrder::kMonthFirst}};
}

inline Words<DecimalMark> WordsFor(DecimalMark /*any*/) {
  return {{"point", DecimalMark::kPoint}, {"comma", DecimalMark::kComma}};
}

inline Words<KeyFormat> WordsFor(KeyFormat /*any*/) {
  return {{"text", KeyFormat::kText}, {"integer", KeyFormat::kInteger}, {"hex", KeyFormat::kHex}};
}

template <typename Choice>
std::string WordOf(Choice choice) {
  for (const auto& [word, value] : WordsFor(choice)) {
    if (value == choice) return word;
  }
  return "";
}

inline Words<Envelope> WordsFor(Envelope /*any*/) { return {{"debezium", Envelope::kDebezium}}; }

}  // namespace weir::inline config
