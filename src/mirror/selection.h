#pragma once

#include "mirror/postgres/catalog.h"

namespace weir::mirror {

// The tables that MirrorOptions::tables stands for.
struct Selection {
  std::map<std::string, ListedTable> tables;  // By their folders under the root.
  // The patterns with each table's exact name, so that a table that comes later cannot change them.
  std::vector<std::string> patterns;
  Status unmatched;  // Says which is the first that matches nothing, or too much.

  static Selection Of(const std::vector<std::string>& patterns,
                      const std::vector<ListedTable>& all);
  std::vector<Oid> oids() const;
};

}  // namespace weir::mirror
