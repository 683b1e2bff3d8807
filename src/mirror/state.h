#pragma once

#include <nlohmann/json.hpp>

#include "mirror/postgres/server.h"
#include "mirror/rows/producers.h"
#include "storage/storage.h"
#include "weir/mirror.h"

// What a mirror stores. docs/reference/format.md describes both parts.
namespace weir::mirror {

// The folder of the root that has the mirror's state.
constexpr const char* kStateFolder = ".weir";

// It is saved before the slot is confirmed, since a table without changes makes no commit.
struct MirrorState {
  struct Table {
    MirroredTable shown;
    // That of its latest commit, if it has had no change from there up to `position`. Otherwise 0.
    Lsn committed = 0;
    TimePoint behind_since;  // Unless it follows: it may lack what was committed after that.

    bool operator==(const Table&) const = default;
  };

  std::string slot;  // Also the publication. It outlives a drop, which can so be repeated.
  std::string run;   // It is new with each slot, and empty after a drop.
  ServerIdentity server;
  std::vector<std::string> given;      // MirrorOptions::tables, as it was last given.
  std::vector<std::string> selection;  // The same, as Selection::patterns.
  Lsn position = 0;  // The slot is never confirmed past it. 0 until the first stream has started.
  Lsn applied =
      0;  // Of the tables that follow, which those that are being copied do not hold back.
  TimePoint applied_time;  // They have all that was committed before it.
  std::string failure;     // What has ended the last run, if the next will meet it too.
  std::map<std::string, Table> tables;

  static Result<std::optional<MirrorState>> Load(Storage& root);
  // With `is_first`, it fails with kConflict if there is one.
  Status Save(Storage& root, bool is_first = false) const;
};

// A table's part, which is in the checkpoint of each of its commits.
struct TableMark {
  // How far a copy has come that is not complete.
  struct Progress {
    std::string oldest_transaction;  // As of the snapshot at `position`.
    PagePlace place;
  };

  std::string run;
  Lsn position = 0;
  SourceTable table;
  std::set<int> text_columns;  // See Layout.
  std::optional<Progress> progress;

  static Result<TableMark> FromJson(const nlohmann::json& stored);
  nlohmann::json ToJson() const;
};

}  // namespace weir::mirror
