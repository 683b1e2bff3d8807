#include "state/delete_manifest.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "base/text.h"
#include "spine/weighted/cursors.h"
#include "state/commit_state.h"

namespace weir::state {
namespace {

constexpr int kDeleteManifestVersion = 1;

// The manifest of the latest write, unless that was another engine's.
Result<std::optional<DeleteManifest>> ManifestOfLastWrite(const Context& context, int version,
                                                          const hudi::Timeline& timeline) {
  const std::vector<const hudi::Instant*> commits = timeline.CommitsInPlace();
  std::optional<DeleteManifest> found;
  const hudi::Instant* last = nullptr;
  for (const hudi::Instant* each : commits | std::views::reverse) {
    const hudi::Instant& instant = *each;
    // On version 6, commits on S3 complete in whole seconds, and so can tie.
    if (last != nullptr && instant.completion_time != last->completion_time) break;
    if (instant.planned_as == hudi::Action::kCompaction) continue;
    ARROW_ASSIGN_OR_RAISE(const hudi::CommitMetadata commit,
                          hudi::ReadCommit(context, instant, version));
    if (commit.is_service) continue;
    last = &instant;
    const auto state = commit.state.find(kDeletesState);
    if (state == commit.state.end()) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(DeleteManifest manifest,
                          At(context.storage->Describe(hudi::InstantPath(instant, version)),
                             DeleteManifest::Parse(state->second)));
    if (!found || manifest.generation > found->generation) found = std::move(manifest);
  }
  return found;
}

}  // namespace

std::shared_ptr<const spine::Run> DeleteRun::Open(const Context& context) const {
  const std::shared_ptr<Storage> storage = context.storage;
  const std::string path = JoinPath(kDeletesFolder, file);
  spine::RunFile source{storage->Describe(path), [storage, path] { return storage->Open(path); },
                        storage->is_object_store()};
  return std::make_shared<const spine::Run>(
      context.work,
      std::make_shared<const spine::StoredRun>(context.work, std::move(source), extent));
}

Status DeleteRun::Verify(const Context& context) const {
  return InDeleteRun(Guarded([&] {
    for (spine::WeightedScan entries({Open(context)}); entries.Next();) {
    }
    return Status::OK();
  }));
}

Status InDeleteRun(const Status& status) {
  if (!IsMissingOrDamaged(status)) return status;
  return Corrupt(status.message(), "; it holds remembered deletes, so restore it from a backup, ",
                 "or forget them all by one write with ",
                 HoodieOption("weir.deletes.remembered", "0s"));
}

Result<DeleteManifest> DeleteManifest::Parse(const std::string& text) {
  try {
    const nlohmann::json record = nlohmann::json::parse(text);
    if (record.at("version") != kDeleteManifestVersion)
      return Unsupported("a later release of Weir has remembered its deletes; upgrade Weir");
    DeleteManifest manifest{record.at("salt"), record.at("ordering"), record.at("generation")};
    for (const nlohmann::json& run : record.at("runs")) {
      manifest.runs.push_back(
          {.file = std::string(NameOf(run.at(0).get<std::string>())),
           .extent = {run.at(1), run.at(2), {run.at(3), run.at(4), run.at(5)}},
           .until = run.at(6),
           .newest = Base64Decode(run.at(7).get<std::string>()).value_or("\xFF"),
           .has_patterns = run.at(8)});
    }
    return manifest;
  } catch (const nlohmann::json::exception& error) {
    return Corrupt("its list of remembered deletes is damaged: ", error.what());
  }
}

std::string DeleteManifest::ToString() const {
  nlohmann::json listed = nlohmann::json::array();
  for (const DeleteRun& run : runs) {
    const spine::StoredBlock& footer = run.extent.footer;
    listed.push_back({run.file, run.extent.bytes, run.extent.rows, footer.offset, footer.size,
                      footer.checksum, run.until, Base64Encode(run.newest), run.has_patterns});
  }
  return nlohmann::json{{"version", kDeleteManifestVersion},
                        {"salt", salt},
                        {"ordering", ordering},
                        {"generation", generation},
                        {"runs", listed}}
      .dump();
}

bool IsOverwrite(const hudi::CommitMetadata& commit) {
  return commit.operation.starts_with("INSERT_OVERWRITE") || commit.operation == "DELETE_PARTITION";
}

Result<FoundManifest> FindDeleteManifest(const Context& context, const hudi::TableConfig& config,
                                         const hudi::Timeline& timeline) {
  FoundManifest found;
  ARROW_ASSIGN_OR_RAISE(found.manifest, ManifestOfLastWrite(context, config.version, timeline));
  if (found.manifest || timeline.CountCommits() == 0) return found;

  ARROW_ASSIGN_OR_RAISE(const std::optional<StateEntry> state,
                        FindState(context, config, timeline, kDeletesState));
  if (!state) return found;
  ARROW_ASSIGN_OR_RAISE(DeleteManifest manifest,
                        At(context.storage->Describe(""), DeleteManifest::Parse(state->value)));
  std::vector<hudi::Instant> commits = timeline.Commits();
  std::erase_if(commits, [&](const hudi::Instant& instant) {
    return instant.action != hudi::Action::kReplaceCommit ||
           instant.completion_time <= state->completion_time;
  });
  ARROW_RETURN_NOT_OK(
      hudi::ForEachCommit(context, commits, config.version,
                          [&](const hudi::Instant&, const hudi::CommitMetadata& commit) {
                            if (commit.operation == "INSERT_OVERWRITE_TABLE") manifest.runs.clear();
                            if (!IsOverwrite(commit)) return;
                            for (const hudi::FileGroupId& group : commit.replaced)
                              found.overwritten.insert(group.partition);
                            for (const hudi::WriteStat& stat : commit.stats)
                              found.overwritten.insert(stat.group.partition);
                          }));
  found.manifest = std::move(manifest);
  return found;
}

Status SweepDeleteRuns(const hudi::HeldLock& lock, const Context& context,
                       const hudi::TableConfig& config, const hudi::Timeline& timeline) {
  ARROW_RETURN_NOT_OK(lock.CheckHeld());
  if (config.ordering.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> files, context.storage->List(kDeletesFolder));
  if (files.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const std::vector<StateEntry> history,
                        FindStateHistory(context, config, timeline, kDeletesState));
  std::set<std::string> named;
  for (const StateEntry& state : history) {
    ARROW_ASSIGN_OR_RAISE(const DeleteManifest manifest, DeleteManifest::Parse(state.value));
    for (const DeleteRun& run : manifest.runs) named.insert(run.file);
  }
  std::vector<std::string> unused;
  for (const FileEntry& file : files) {
    const hudi::Instant* writer = timeline.FindWrite(file.name.substr(0, file.name.find('-')));
    if (!named.contains(file.name) && (writer == nullptr || writer->completed()))
      unused.push_back(JoinPath(kDeletesFolder, file.name));
  }
  return context.storage->Delete(unused);
}

}  // namespace weir::state
