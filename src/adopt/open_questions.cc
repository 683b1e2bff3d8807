#include "adopt/open_questions.h"

#include "adopt/spark_zone.h"
#include "base/text.h"

namespace weir::adopt {
namespace {

bool IsIndexOpen(const hudi::TableConfig& config) {
  return !config.created_by_weir && !config.key.empty() &&
         !config.properties->contains(kIndexTypeKey);
}

std::string HowToNameIndex(const scan::Snapshot& snapshot) {
  return Concat(
      HoodieOption(kIndexTypeKey, "SIMPLE"),
      " if Spark looks for a key only in the row's own partition, as by default, ",
      MayHaveBuckets(snapshot) ? Option("buckets", "N") + " if it has a bucket index, " : "", "or ",
      Option("global_key"), " if its index is global");
}

std::string HowToNameMergeRule(const hudi::TableConfig& config) {
  return Concat(HoodieOption(kMergeModeKey, "COMMIT_TIME_ORDERING"),
                " if the later write wins, as by default in Hudi 0.15, or "
                "EVENT_TIME_ORDERING if the greater ",
                config.ordering[0], " does");
}

}  // namespace

bool IsMergeRuleOpen(const hudi::TableConfig& config) {
  return !config.created_by_weir && !config.ordering.empty() &&
         !hudi::RecordsMergeRule(*config.properties);
}

bool MayHaveBuckets(const scan::Snapshot& snapshot) {
  return IsIndexOpen(snapshot.config) && snapshot.timeline.CountCommits() == 0;
}

Status AskForIndex(const scan::Snapshot& snapshot, std::string_view reason) {
  return InvalidInput(reason, ", and the table does not record its index. Say it once, with ",
                      HowToNameIndex(snapshot));
}

Status AskForMergeRule(const hudi::TableConfig& config, std::string_view reason) {
  return InvalidInput(reason, ", and the table does not record its payload class, which decides ",
                      "between the two. Say it once, with ", HowToNameMergeRule(config));
}

bool MayHaveGlobalIndex(const hudi::TableConfig& config) {
  return IsIndexOpen(config) && !config.partition.empty();
}

std::string HowToSettleAll(const scan::Snapshot& snapshot) {
  const hudi::TableConfig& config = snapshot.config;
  std::vector<std::string> flags;
  if (MayHaveGlobalIndex(config) || MayHaveBuckets(snapshot))
    flags.push_back(HowToNameIndex(snapshot));
  if (IsMergeRuleOpen(config)) flags.push_back(HowToNameMergeRule(config));
  if (IsZoneOpen(config)) flags.push_back(HowToNameZone());
  return Join(flags, "; ");
}

}  // namespace weir::adopt
