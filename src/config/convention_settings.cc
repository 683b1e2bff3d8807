// The options that tell Weir how Spark writes a table.

#include "base/time_zone.h"
#include "config/conventions.h"
#include "config/setting.h"

namespace weir::inline config {
namespace {

// `canonical` gives a value as it is remembered, or an empty one for a bad value.
Setting Convention(std::vector<std::string_view> keys, std::string_view expected,
                   std::function<std::string(std::string_view)> canonical) {
  const std::string key(keys[0]);
  return {std::move(keys), expected,
          [key, canonical = std::move(canonical)](auto text, Options& o) {
            return !(o.conventions[key] = canonical(text)).empty();
          }};
}

Setting ChoiceOfConvention(std::vector<std::string_view> keys, std::string_view expected) {
  return Convention(std::move(keys), expected, [expected](std::string_view text) {
    for (const std::string& word : Split(expected, ' ')) {
      const std::string choice = word.substr(0, word.find(','));
      if (choice != "or" && ToLower(choice) == ToLower(text)) return choice;
    }
    return std::string();
  });
}

Setting ZoneConvention(std::vector<std::string_view> keys) {
  return Convention(std::move(keys), "a time zone such as UTC, Europe/Oslo or GMT+8",
                    [](auto text) { return std::string(TimeZone::Find(text) ? text : ""); });
}

Setting TextConvention(std::vector<std::string_view> keys, std::string_view expected) {
  return Convention(std::move(keys), expected, [](auto text) { return std::string(text); });
}

// Weir finds keys in its own way, so all that counts is where an index looks for them.
bool TakeIndexType(std::string_view text, Options& options) {
  TableOptions& table = options.table;
  const std::string index = ToLower(text);
  if (index == "bucket") return table.buckets.has_value();
  if (index == "global_simple" || index == "global_bloom" || index == "record_index") {
    table.global_key = true;
    return true;
  }
  options.conventions[kIndexTypeKey] = "SIMPLE";
  return (index == "simple" || index == "bloom") && !table.global_key && !table.buckets;
}

}  // namespace

std::vector<Setting> ConventionSettings() {
  return {
      ChoiceOfConvention({kOtherWritersKey}, "none or locked")
          .Meaning("Whether other engines write to the table. The flag is `--other-writers`."),
      ZoneConvention({kSparkZoneKey}).Meaning("The time zone of Spark's JVM."),
      Setting{{kIndexTypeKey},
              "SIMPLE, BLOOM, GLOBAL_SIMPLE, GLOBAL_BLOOM, RECORD_INDEX, or BUCKET with a number "
              "of buckets",
              TakeIndexType}
          .Meaning("Spark's index type. With SIMPLE or BLOOM, a key is unique only within its "
                   "partition. GLOBAL_SIMPLE, GLOBAL_BLOOM and RECORD_INDEX mean `--global-key`."),
      ChoiceOfConvention({kBucketHashKey}, "0.15 or 1")
          .Meaning("The Hudi release whose way of choosing buckets the table follows."),
      Convention({kHashFieldsKey}, "column names, separated by commas",
                 [](auto text) { return Join(SplitList(text), ","); })
          .Meaning("The key columns that choose a bucket.", "all of them"),
      ChoiceOfConvention({kComplexEncodingKey}, "FIELD_PREFIXED or VALUE_ONLY")
          .Meaning("How the complex key generator spells a key of one column."),
      ChoiceOfConvention({kTimestampTextKey}, "true or false")
          .Meaning("Whether a timestamp is text in keys and paths.", "as its rows show"),
      ChoiceOfConvention({kSqlPathsKey}, "true or false")
          .Meaning("Whether a timestamp's folder is as Spark SQL names it.", "as its rows show"),
      ChoiceOfConvention({kSlashedDatesKey}, "true or false")
          .Meaning("Whether each `-` in a partition value becomes a `/` in its path.",
                   "as its rows show"),
      ChoiceOfConvention(
          {"hoodie.keygen.timebased.timestamp.type",
           "hoodie.deltastreamer.keygen.timebased.timestamp.type"},
          "UNIX_TIMESTAMP, EPOCHMILLISECONDS, EPOCHMICROSECONDS, SCALAR, DATE_STRING or MIXED")
          .Meaning(
              "The kind of value that the timestamp key generator finds in the partition column."),
      ChoiceOfConvention({"hoodie.keygen.timebased.timestamp.scalar.time.unit",
                          "hoodie.deltastreamer.keygen.timebased.timestamp.scalar.time.unit"},
                         "NANOSECONDS, MICROSECONDS, MILLISECONDS, SECONDS, MINUTES, HOURS or DAYS")
          .Meaning("The unit of a value of the kind SCALAR."),
      TextConvention({"hoodie.keygen.timebased.input.dateformat",
                      "hoodie.deltastreamer.keygen.timebased.input.dateformat"},
                     "patterns such as yyyy-MM-dd")
          .Meaning("The date formats of the text in the partition column."),
      TextConvention(
          {"hoodie.keygen.timebased.input.dateformat.list.delimiter.regex",
           "hoodie.deltastreamer.keygen.timebased.input.dateformat.list.delimiter.regex"},
          "a character")
          .Meaning("The character between several input date formats."),
      TextConvention({"hoodie.keygen.timebased.output.dateformat",
                      "hoodie.deltastreamer.keygen.timebased.output.dateformat"},
                     "a pattern such as yyyy/MM/dd")
          .Meaning("The date format of the partition folders' names."),
      ZoneConvention(
          {"hoodie.keygen.timebased.timezone", "hoodie.deltastreamer.keygen.timebased.timezone"})
          .Meaning("The time zone of both the partition column and the folders' names."),
      ZoneConvention({"hoodie.keygen.timebased.input.timezone",
                      "hoodie.deltastreamer.keygen.timebased.input.timezone"})
          .Meaning("The time zone of the values in the partition column."),
      ZoneConvention({"hoodie.keygen.timebased.output.timezone",
                      "hoodie.deltastreamer.keygen.timebased.output.timezone"})
          .Meaning("The time zone of the folders' names."),
  };
}

Conventions SuppliedConventions(const Options& options) {
  Conventions supplied = options.conventions;
  const auto add = [&](const char* key, std::optional<bool> flag, const char* yes, const char* no) {
    if (flag) supplied[key] = *flag ? yes : no;
  };
  if (options.table.buckets)
    supplied.insert({{kIndexTypeKey, "BUCKET"}, {kBucketsKey, Concat(*options.table.buckets)}});
  if (options.table.global_key) supplied[kIndexTypeKey] = "GLOBAL_SIMPLE";
  add(kMergeModeKey, options.event_time_ordering, "EVENT_TIME_ORDERING", "COMMIT_TIME_ORDERING");
  add(kHiveStyleKey, options.hive_style_partitions, "true", "false");
  add(kUrlEncodeKey, options.url_encode_partitions, "true", "false");
  return supplied;
}

}  // namespace weir::inline config
