#pragma once

#include "engine/engine.h"
#include "mirror/state.h"

namespace weir::mirror {

// The folder that has a mirror's tables, all of which share its threads. Thread-safe.
class Root {
 public:
  static Result<Root> Open(const std::string& path, const TableOptions& options);

  Storage& storage() const { return *context_.storage; }
  const Context& context() const { return context_; }
  // With threads of its own, whose work ends once `cancelled` is set.
  Root WithThreads(int threads, const std::stop_token& cancelled) const;

  // `key` is for a table that does not exist yet.
  Result<engine::Engine> OpenTable(const std::string& folder,
                                   std::vector<std::string> key = {}) const;

  // Fails with kNotFound if no mirror has been here.
  Result<MirrorState> LoadState() const;

 private:
  std::string path_;
  TableOptions options_;
  Context context_;
};

}  // namespace weir::mirror
