#pragma once

#include "api/reports.h"

namespace weir::flight {

// Keeps the layout of the server's machine from its clients. The log has the texts as they were.
class Redaction {
 public:
  Redaction(std::string root, std::string spill_folder)
      : root_(std::move(root)), spill_folder_(std::move(spill_folder)) {}

  // Paths beneath the root start from there, as the names of tables do.
  std::string Text(std::string text) const;
  // The same for all of its texts.
  api::Report Json(api::Report report) const;

 private:
  std::string root_;
  std::string spill_folder_;
};

}  // namespace weir::flight
