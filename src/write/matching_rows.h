#pragma once

#include "scan/partition_filter.h"
#include "scan/projection.h"
#include "scan/table_scan.h"
#include "write/row_source.h"

namespace weir {

// The rows of a snapshot that meet a condition, as the input of their delete. Each slice is a
// split.
class MatchingRows : public RowSource {
 public:
  static Result<std::unique_ptr<MatchingRows>> Find(const Context& context,
                                                    const Snapshot& snapshot,
                                                    const std::string& condition);

  MatchingRows(ScanPlan plan, Projection projection)
      : plan_(std::move(plan)), projection_(std::move(projection)) {}

  // Whether a row of the partition may meet the condition.
  bool MayMatchIn(const std::string& partition) const { return partitions_.Admits(partition); }

  Result<std::optional<InputSplit>> NextSplit() override;

 private:
  Status Prepare(const Context& context, const InputExpectation& /*expectation*/) override {
    context_ = &context;
    return Status::OK();
  }

  ScanPlan plan_;
  Projection projection_;
  PartitionFilter partitions_{plan_.snapshot, plan_.query.filter()};
  const Context* context_ = nullptr;
  size_t next_ = 0;
};

}  // namespace weir
