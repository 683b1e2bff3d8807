#include "views/manifest.h"

#include <nlohmann/json.hpp>
#include <ranges>

#include "state/commit_state.h"

namespace weir::views {
namespace {

using nlohmann::json;

constexpr int kManifestVersion = 1;

Result<Manifest> ParseManifest(const std::string& text) {
  const json record = json::parse(text);
  if (record.at("version") != kManifestVersion)
    return Unsupported("it is from a newer Weir; upgrade");
  Manifest manifest{record.at("id"), record.at("sql"), record.at("tables"), record.at("plan"),
                    record.at("generation")};
  for (const auto& [name, times] : record.at("positions").items())
    manifest.positions[name] = {times.at(0), times.at(1), times.at(2)};
  for (const json& run : record.at("runs")) {
    manifest.runs.push_back(
        {run.at(0), run.at(1), {run.at(2), run.at(3), {run.at(4), run.at(5), run.at(6)}}});
  }
  // Both become parts of paths.
  const auto is_plain = [](const std::string& name) {
    return !name.empty() && name.find('/') == std::string::npos && name[0] != '.';
  };
  if (!is_plain(manifest.id) || !std::ranges::all_of(manifest.runs, is_plain, &Manifest::Run::file))
    return Corrupt("it names a file elsewhere");
  return manifest;
}

}  // namespace

std::string Manifest::Serialize() const {
  json record = {{"version", kManifestVersion},
                 {"id", id},
                 {"sql", sql},
                 {"tables", tables},
                 {"plan", plan},
                 {"generation", generation},
                 {"positions", json::object()},
                 {"runs", json::array()}};
  for (const auto& [name, at] : positions)
    record["positions"][name] = json::array({at.since, at.instant, at.completion_time});
  for (const auto& [spine, file, extent] : runs) {
    record["runs"].push_back({spine, file, extent.bytes, extent.rows, extent.footer.offset,
                              extent.footer.size, extent.footer.checksum});
  }
  return record.dump();
}

Result<std::optional<LatestManifest>> LatestManifest::Find(const Context& context,
                                                           const scan::Snapshot& view) {
  LatestManifest latest;
  std::optional<state::StateEntry> entry;
  const std::vector<hudi::Instant> commits = view.timeline.Commits();
  for (const hudi::Instant& instant : commits | std::views::reverse) {
    ARROW_ASSIGN_OR_RAISE(hudi::CommitMetadata commit,
                          hudi::ReadCommit(context, instant, view.config.version));
    if (commit.state.contains(state::kViewManifestState)) {
      entry = {std::move(commit.state[state::kViewManifestState]), instant.time};
      break;
    }
    if (!commit.is_service) latest.overridden = instant.time;
  }
  if (!entry)
    ARROW_RETURN_NOT_OK(
        state::FindState(context, view.config, view.timeline, state::kViewManifestState)
            .Value(&entry));
  if (!entry) return std::nullopt;
  latest.instant = entry->instant;
  ARROW_ASSIGN_OR_RAISE(latest.manifest,
                        InTableFile(Concat("the view's record in commit ", entry->instant),
                                    Guarded([&] { return ParseManifest(entry->value); })));
  return latest;
}

}  // namespace weir::views
