#pragma once

#include "query/sources.h"
#include "spine/weighted/run_file_format.h"
#include "state/view_files.h"

namespace weir::views {

// All that a view's commit says: what the view is, how far it has got, and where its state is.
struct Manifest {
  struct Run {
    int spine = 0;
    std::string file;
    spine::RunExtent extent;
  };

  std::string id;  // The view's for good.
  std::string sql;
  std::map<std::string, std::string> tables;  // Their paths, by name.

  std::string plan;  // Its fingerprint.
  int64_t generation = 0;
  std::map<std::string, query::Position> positions;
  std::vector<Run> runs;

  std::string Serialize() const;
};

struct LatestManifest {
  Manifest manifest;
  std::string instant;     // Of its commit.
  std::string overridden;  // A later commit that is no refresh, if there is one.

  // Empty if no commit has one.
  static Result<std::optional<LatestManifest>> Find(const Context& context,
                                                    const scan::Snapshot& view);
};

}  // namespace weir::views
