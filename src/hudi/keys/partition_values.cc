#include "hudi/keys/partition_values.h"

#include "base/text.h"

namespace weir::hudi {
namespace {

class PathReader {
 public:
  PathReader(const TableConfig& config, const std::vector<bool>& may_hold_slash,
             std::string_view path, bool ignore_rest)
      : config_(config),
        may_hold_slash_(may_hold_slash),
        folders_(Split(path, '/')),
        ignore_rest_(ignore_rest) {}

  std::vector<PathReading> ReadAll() {
    Read(0, {});
    return steps_ > kMostSteps ? std::vector<PathReading>() : std::move(readings_);
  }

 private:
  static constexpr int kMostSteps = 1000;

  bool StartsColumn(size_t folder, size_t column) const {
    return column < config_.partition.size() &&
           (!config_.hive_style_partitions ||
            folders_[folder].starts_with(config_.partition[column] + "="));
  }

  std::string Unescaped(const std::string& text) const {
    return config_.url_encode_partitions ? UnescapePercent(text) : text;
  }

  // `values` stand for the folders before `folder`.
  void Read(size_t folder, std::vector<std::string> values) {
    if (++steps_ > kMostSteps) return;
    const size_t column = values.size();
    const bool may_go_on = column > 0 && may_hold_slash_[column - 1];
    if (folder == folders_.size()) {
      if (may_go_on) readings_.push_back({values, true});
      readings_.push_back({std::move(values)});
      return;
    }
    const bool starts_column = StartsColumn(folder, column);
    // As in Spark, a folder that has the next column's name is that column's.
    if (may_go_on && !(starts_column && config_.hive_style_partitions)) {
      std::vector<std::string> longer = values;
      longer.back() += "/" + Unescaped(folders_[folder]);
      Read(folder + 1, std::move(longer));
    }
    if (column == may_hold_slash_.size()) {
      if (ignore_rest_) readings_.push_back({std::move(values)});
    } else if (starts_column) {
      const size_t label = config_.hive_style_partitions ? config_.partition[column].size() + 1 : 0;
      values.push_back(Unescaped(folders_[folder].substr(label)));
      Read(folder + 1, std::move(values));
    }
  }

  const TableConfig& config_;
  const std::vector<bool>& may_hold_slash_;
  std::vector<std::string> folders_;
  bool ignore_rest_;
  int steps_ = 0;
  std::vector<PathReading> readings_;
};

}  // namespace

std::vector<PathReading> ReadPartitionPath(const TableConfig& config,
                                           const std::vector<bool>& may_hold_slash,
                                           std::string_view path, bool ignore_rest) {
  return PathReader(config, may_hold_slash, path, ignore_rest).ReadAll();
}

}  // namespace weir::hudi
