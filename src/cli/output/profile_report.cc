#include <format>
#include <iostream>

#include "base/units.h"
#include "cli/output/reports.h"
#include "cli/output/terminal.h"

namespace weir::cli {

void PrintProfile(const Invocation& call, const Profile& profile) {
  if (!call.profile || profile.empty()) return;
  std::vector<Cells> rows = {{"stage", "time", "requests", "read", "written"}};
  const auto add_row = [&](const Stage& stage) {
    rows.push_back({stage.name, std::format("{:.3f} s", stage.seconds), WithCommas(stage.requests),
                    ByteSize(stage.bytes_read), ByteSize(stage.bytes_written)});
  };
  Stage total{"total"};
  for (const Stage& stage : profile) {
    add_row(stage);
    total.seconds += stage.seconds;
    total.requests += stage.requests;
    total.bytes_read += stage.bytes_read;
    total.bytes_written += stage.bytes_written;
  }
  add_row(total);
  std::cerr << ColumnLayout().Format(std::move(rows));
}

}  // namespace weir::cli
