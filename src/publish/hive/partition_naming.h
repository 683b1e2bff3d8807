#pragma once

#include "hudi/properties/table_config.h"
#include "publish/hive/catalog.h"

namespace weir::hive {

// Hudi registers a value as its folder has it, such as it%27s. The plain one is it's.
enum class ValueForm : uint8_t { kPlain, kEscaped };

// The values that a table's folders are registered under.
class PartitionNaming {
 public:
  // `config` must outlive it. `extractor` is the name of a class of Hudi's, or empty.
  PartitionNaming(const hudi::TableConfig& config, size_t keys, const std::string& extractor)
      : config_(config),
        keys_(keys),
        joins_with_dashes_(extractor.find(".SlashEncoded") != std::string::npos) {}

  Result<Values> ValuesOf(const std::string& folder, ValueForm form) const;

  // Whether they may be the escaped form of other values.
  bool LookEscaped(const Values& values) const;

  // Empty if the two forms would be the same.
  std::optional<ValueForm> FormOf(const Partition& partition) const;

 private:
  const hudi::TableConfig& config_;
  size_t keys_;
  bool joins_with_dashes_;  // Also within a labelled value, as in day=2024/12/31.
};

}  // namespace weir::hive
