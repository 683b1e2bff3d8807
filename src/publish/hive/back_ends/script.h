#pragma once

#include "publish/hive/back_ends/hiveql.h"

namespace weir::hive {

// Collects statements for beeline.
class Script : public StatementSink {
 public:
  explicit Script(std::string database) : database_(std::move(database)) {}

  Status Run(const Statement& statement) override;
  Status RunInDatabase(const Statement& statement) override;

  // "-" is standard output.
  Status Save(const std::string& path) const;

 private:
  std::string database_;
  bool is_in_database_ = false;
  std::string text_;
};

}  // namespace weir::hive
