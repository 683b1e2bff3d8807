#include "state/ingest_checkpoint.h"

#include "state/commit_state.h"

namespace weir::state {
namespace {

using nlohmann::json;

constexpr int kCheckpointVersion = 2;

json RunsToJson(const LedgerRuns& runs) {
  json all = json::array();
  for (const LedgerRun& run : runs)
    all.push_back({run.name, run.rows, run.bytes, run.needed_until});
  return all;
}

LedgerRuns RunsFromJson(const json& all) {
  LedgerRuns runs;
  for (const json& run : all) {
    runs.push_back({run.at(0), run.at(1), run.at(2), run.at(3)});
    if (runs.back().name.find('/') != std::string::npos)
      throw std::invalid_argument("a path for a name");
  }
  return runs;
}

void AddFilesOfRuns(const LedgerRuns& runs, std::set<std::string>& names) {
  for (const LedgerRun& run : runs) names.insert(run.name);
}

Result<Checkpoint> ParseCheckpoint(const StateEntry& entry) {
  try {
    const json stored = json::parse(entry.value);
    const int version = stored.at("version");
    if (version > kCheckpointVersion)
      return Unsupported("commit ", entry.instant,
                         " has the checkpoint of a later Weir; ingest with that");
    Checkpoint checkpoint{.generation = stored.at("generation"),
                          .changes = RunsFromJson(stored.at("changes")),
                          .has_holes = stored.at("has_holes"),
                          .deleted_row = RunsFromJson(stored.at("deleted_row")),
                          .is_past_load = version == 1 || stored.at("is_past_load").get<bool>(),
                          .instant = entry.instant};
    if (version > 1) {
      checkpoint.hashed_changes = {stored.at("salt"), RunsFromJson(stored.at("hashed_changes"))};
      checkpoint.load_bound = RunsFromJson(stored.at("load_bound"));
    }
    for (const auto& [name, source] : stored.at("sources").items()) {
      checkpoint.sources[name] = {{source.at("mark"), RunsFromJson(source.at("runs"))},
                                  source.at("options"),
                                  source.at("envelope"),
                                  source.value("last_change_file", "")};
    }
    return checkpoint;
  } catch (const std::exception& error) {
    return Corrupt("the checkpoint in commit ", entry.instant, " is damaged (", error.what(), ")");
  }
}

}  // namespace

Result<Checkpoint> Checkpoint::Load(const Context& context, const hudi::TableConfig& config,
                                    const hudi::Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(const std::optional<StateEntry> entry,
                        FindState(context, config, timeline, kCheckpointState));
  return entry ? ParseCheckpoint(*entry) : Checkpoint();
}

Result<std::vector<Checkpoint>> Checkpoint::LoadHistory(const Context& context,
                                                        const hudi::TableConfig& config,
                                                        const hudi::Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<StateEntry> entries,
                        FindStateHistory(context, config, timeline, kCheckpointState));
  std::vector<Checkpoint> history;
  for (const StateEntry& entry : entries) {
    ARROW_ASSIGN_OR_RAISE(history.emplace_back(), ParseCheckpoint(entry));
  }
  std::ranges::sort(history, {}, &Checkpoint::instant);
  return history;
}

std::set<std::string> Checkpoint::FilesWithKeys() const {
  std::set<std::string> names;
  AddFilesOfRuns(changes, names);
  AddFilesOfRuns(deleted_row, names);
  return names;
}

std::set<std::string> Checkpoint::FilesWithoutKeys() const {
  std::set<std::string> names;
  AddFilesOfRuns(hashed_changes.runs, names);
  AddFilesOfRuns(load_bound, names);
  for (const auto& [name, source] : sources) AddFilesOfRuns(source.position.runs, names);
  return names;
}

std::string Checkpoint::Serialize() const {
  json all = json::object();
  for (const auto& [name, source] : sources) {
    all[name] = {{"mark", source.position.mark},
                 {"runs", RunsToJson(source.position.runs)},
                 {"options", source.options},
                 {"envelope", source.envelope},
                 {"last_change_file", source.last_change_file}};
  }
  const json stored = {{"version", kCheckpointVersion},
                       {"generation", generation},
                       {"sources", all},
                       {"changes", RunsToJson(changes)},
                       {"has_holes", has_holes},
                       {"deleted_row", RunsToJson(deleted_row)},
                       {"salt", hashed_changes.salt},
                       {"hashed_changes", RunsToJson(hashed_changes.runs)},
                       {"load_bound", RunsToJson(load_bound)},
                       {"is_past_load", is_past_load}};
  return stored.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
}

Status SweepLedgers(const Context& context, const hudi::TableConfig& config,
                    const hudi::Timeline& timeline) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> files, context.storage->List(kLedgerFolder));
  if (files.empty()) return Status::OK();
  // A checkpoint names only files that the one before it names, and files of its own generation. So
  // on a long timeline the first few are enough to judge the files up to theirs.
  constexpr size_t kMostCommits = 32;
  ARROW_ASSIGN_OR_RAISE(
      const std::vector<StateEntry> history,
      FindStateHistory(context, config, timeline, kCheckpointState, kMostCommits));
  std::set<std::string> named;
  int64_t generation = 0;
  for (const StateEntry& entry : history) {
    ARROW_ASSIGN_OR_RAISE(const Checkpoint checkpoint, ParseCheckpoint(entry));
    generation = std::max(generation, checkpoint.generation);
    named.merge(checkpoint.FilesWithKeys());
    named.merge(checkpoint.FilesWithoutKeys());
  }
  std::vector<std::string> unnamed;
  for (const FileEntry& file : files) {
    const std::optional<int64_t> written_for = GenerationOfLedgerFile(file.name);
    if (written_for && *written_for <= generation && !named.contains(file.name))
      unnamed.push_back(JoinPath(kLedgerFolder, file.name));
  }
  return unnamed.empty() ? Status::OK() : context.storage->Delete(unnamed);
}

}  // namespace weir::state
