#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/errors.h"

namespace weir::inline storage {

// A name on a file system, with what only that offers: hard links, and a hold which ends when this
// is destroyed or its process dies. No change to a file is synced.
class DiskFile {
 public:
  struct Glance {
    std::string start;  // The first few bytes.
    std::chrono::seconds age{};
    std::optional<bool> is_held;  // By anyone. Empty if the system does not say.
  };

  virtual ~DiskFile() = default;

  virtual const std::string& path() const = 0;

  // All is empty if the file cannot be opened.
  virtual Glance Look() const = 0;

  // Makes the folder if it is missing. Returns false if another holds it.
  virtual Result<bool> TryHoldFolder() = 0;
  // Replaces what is there by a file that is held from the moment it appears. It is made as
  // `staged`, which nobody else may be using.
  virtual Status CreateHeld(std::string_view content, const DiskFile& staged) = 0;

  // Returns false if this name is taken.
  virtual Result<bool> LinkTo(const DiskFile& target) const = 0;
  virtual Status Touch() const = 0;
  virtual Status Remove() const = 0;
};

}  // namespace weir::inline storage
