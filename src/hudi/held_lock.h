#pragma once

#include "base/errors.h"

namespace weir::hudi {

// A txn::TableLock, as the folders below txn/ see it. A function that needs the lock takes one.
class HeldLock {
 public:
  virtual ~HeldLock() = default;

  // Fails with kConflict unless the lock will last for one more request. Call it before what cannot
  // be undone.
  virtual Status CheckHeld() const = 0;
};

}  // namespace weir::hudi
