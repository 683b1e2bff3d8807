#include "views/state_store.h"

#include <arrow/io/interfaces.h>

#include "spine/weighted/run_writer.h"
#include "state/view_files.h"

namespace weir::views {
namespace {

// Smaller runs share a file, which saves syncs and requests.
constexpr int64_t kOwnFileBytes = kMiB;

}  // namespace

StateStore::~StateStore() {
  if (!written_.empty()) std::ignore = Guarded([&] { return context_.storage->Delete(written_); });
}

Status StateStore::Open(int64_t last_generation, const std::vector<Manifest::Run>& runs) {
  const std::shared_ptr<Storage> storage = context_.storage;
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> files, storage->List(state::kViewStateFolder));
  for (const FileEntry& file : files)
    last_generation =
        std::max(last_generation, state::GenerationOfStateFile(file.name).value_or(0));
  generation_ = last_generation + 1;
  for (const Manifest::Run& entry : runs) {
    const std::string path = JoinPath(state::kViewStateFolder, entry.file);
    const auto file = std::ranges::find(files, entry.file, &FileEntry::name);
    if (file == files.end() || file->size < entry.extent.footer.offset + entry.extent.footer.size) {
      return Corrupt(storage->Describe(path),
                     file == files.end() ? " is missing" : " is cut short");
    }
    spine::RunFile source{storage->Describe(path), [storage, path] { return storage->Open(path); },
                          storage->is_object_store()};
    const auto run = std::make_shared<const spine::Run>(
        context_.work,
        std::make_shared<const spine::StoredRun>(context_.work, std::move(source), entry.extent));
    spines_[entry.spine].stored.push_back(run);
    stored_[run.get()] = entry;
  }
  return Status::OK();
}

Result<std::vector<Manifest::Run>> StateStore::Checkpoint() {
  std::vector<Manifest::Run> all;
  std::vector<std::vector<Merge>> files(1);
  for (auto& [number, spine] : spines_) {
    spine::Runs kept = spine.stored;
    if (!spine.added.empty()) {
      // Stored keys share their beginnings, and have no sizes and shards beside them.
      const int64_t bytes = spine::SumOfBytes(spine.added) / 2;
      spine::Runs due = spine::TakeDueRuns(kept, bytes);
      auto& file = bytes + spine::SumOfBytes(due) < kOwnFileBytes ? files[0] : files.emplace_back();
      file.push_back({number, query::Together(std::move(due), std::exchange(spine.added, {}))});
    }
    for (const auto& run : kept) all.push_back(stored_.at(run.get()));
  }
  if (files[0].empty()) files.erase(files.begin());
  const std::string stem = Concat(generation_, "-", context_.random->NextUuid(), "-");
  const auto name_of = [&](size_t i) { return Concat(stem, i, ".runs"); };
  for (size_t i = 0; i < files.size(); ++i)
    written_.push_back(JoinPath(state::kViewStateFolder, name_of(i)));
  std::vector<std::vector<Manifest::Run>> made(files.size());
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context_.work->Admit(std::max<size_t>(files.size(), 1)));
  ARROW_RETURN_NOT_OK(context_.executor->ParallelFor(files.size(), lease.tasks(), [&](size_t i) {
    return WriteFile(name_of(i), std::move(files[i])).Value(&made[i]);
  }));
  for (const auto& runs : made) {
    for (const Manifest::Run& run : runs) bytes_written_ += all.emplace_back(run).extent.bytes;
  }
  return all;
}

Result<std::vector<Manifest::Run>> StateStore::WriteFile(const std::string& name,
                                                         std::vector<Merge> merges) const {
  ARROW_ASSIGN_OR_RAISE(const auto file,
                        context_.storage->Create(JoinPath(state::kViewStateFolder, name)));
  std::vector<Manifest::Run> runs;
  for (Merge& merge : merges) {
    ARROW_ASSIGN_OR_RAISE(
        const spine::RunExtent extent,
        spine::WriteRun(std::exchange(merge.runs, {}), spines_.at(merge.spine).index_length, *file,
                        *context_.budget));
    if (extent.rows > 0) runs.push_back({merge.spine, name, extent});
  }
  ARROW_RETURN_NOT_OK(file->Close());
  return runs;
}

// A refresh that builds on this generation names its files after a later one.
Status StateStore::Sweep(const std::vector<Manifest::Run>& runs) const {
  ARROW_ASSIGN_OR_RAISE(const std::vector<FileEntry> files,
                        context_.storage->List(state::kViewStateFolder));
  std::vector<std::string> unused;
  for (const FileEntry& file : files) {
    const std::optional<int64_t> generation = state::GenerationOfStateFile(file.name);
    if (generation && *generation <= generation_ &&
        std::ranges::count(runs, file.name, &Manifest::Run::file) == 0) {
      unused.push_back(JoinPath(state::kViewStateFolder, file.name));
    }
  }
  return unused.empty() ? Status::OK() : context_.storage->Delete(unused);
}

}  // namespace weir::views
