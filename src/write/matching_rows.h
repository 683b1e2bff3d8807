#pragma once

#include "input/row_source.h"
#include "scan/partition_filter.h"
#include "scan/slice/projection.h"
#include "scan/table_scan.h"

namespace weir::write {

// The rows of a snapshot that meet a condition, as the input of their delete. Each slice is a
// split.
class MatchingRows : public input::RowSource {
 public:
  static Result<std::unique_ptr<MatchingRows>> Find(const Context& context,
                                                    const scan::Snapshot& snapshot,
                                                    const std::string& condition);

  MatchingRows(scan::ScanPlan plan, scan::Projection projection)
      : plan_(std::move(plan)), projection_(std::move(projection)) {}

  // Whether a row of the partition may meet the condition.
  bool MayMatchIn(const std::string& partition) const { return partitions_.Admits(partition); }

  Result<std::optional<input::InputSplit>> NextSplit() override;

 private:
  Status Prepare(const Context& context, const input::InputExpectation& /*expectation*/) override {
    context_ = &context;
    return Status::OK();
  }

  scan::ScanPlan plan_;
  scan::Projection projection_;
  scan::PartitionFilter partitions_{plan_.snapshot, plan_.query.filter()};
  const Context* context_ = nullptr;
  size_t next_ = 0;
};

}  // namespace weir::write
