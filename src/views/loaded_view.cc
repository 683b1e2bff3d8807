#include "views/loaded_view.h"

#include "base/hash.h"
#include "state/view_files.h"
#include "txn/refusals.h"

namespace weir::views {
namespace {

constexpr int kMostLoads = 10;

Result<bool> IsBeingDropped(Storage& storage) {
  const Status status = storage.Open(state::kViewDropMarker).status();
  if (!status.ok() && !Is(ErrorKind::kNotFound, status)) return status;
  return status.ok();
}

}  // namespace

Result<std::optional<LoadedView>> LoadedView::Load(const Context& context) {
  ARROW_ASSIGN_OR_RAISE(const bool is_being_dropped, IsBeingDropped(*context.storage));
  if (is_being_dropped) {
    return MakeError(ErrorKind::kNotFound,
                     Concat("the view at ", context.storage->Describe(""),
                            " is partly dropped; run ", CallTo("view drop"), " to finish that"));
  }
  for (int attempt = 1;; ++attempt) {
    ARROW_ASSIGN_OR_RAISE(std::optional<scan::Snapshot> snapshot, scan::Snapshot::Load(context));
    if (!snapshot) return std::nullopt;
    if (!txn::IsView(snapshot->config))
      return InvalidInput(context.storage->Describe(""), " is a table, not a view");
    auto latest = LatestManifest::Find(context, *snapshot);
    if (latest.ok()) return LoadedView{std::move(*snapshot), std::move(*latest)};
    if (attempt == kMostLoads || !snapshot->IsOutdated(context)) return latest.status();
  }
}

std::string HolderName(const Context& view, const Manifest& manifest) {
  return Concat(manifest.id, "-", Hash64(view.storage->UriOf(".hoodie")));
}

Status NoSuchView(const Context& context, bool is_unfinished) {
  return MakeError(ErrorKind::kNotFound,
                   Concat("there is no view at ", context.storage->Describe(""),
                          is_unfinished ? ", as its creation did not end" : "", "; make one with ",
                          CallTo("view create")));
}

bool HasBeenDropped(const Context& context) {
  if (IsBeingDropped(*context.storage).ValueOr(false)) return true;
  const auto config = state::LoadConfig(*context.storage);
  return config.ok() && !*config;
}

}  // namespace weir::views
