#include "ingest/sources/applied_files.h"

#include <algorithm>
#include <format>

#include "columns/string_column.h"
#include "ingest/sources/source.h"
#include "storage/storage.h"

namespace weir::ingest {
namespace {

using nlohmann::json;

constexpr size_t kMostFilesInMark = 64;
constexpr size_t kNumbersOfFile = 5;

using FileNumbers = std::array<int64_t, kNumbersOfFile>;

FileNumbers NumbersOf(const AppliedFile& file) {
  return {static_cast<int64_t>(file.name), file.size, file.modified_ms,
          static_cast<int64_t>(file.fingerprint), file.applied_ms};
}

AppliedFile FileOf(const FileNumbers& numbers) {
  return {static_cast<uint64_t>(numbers[0]), numbers[1], numbers[2],
          static_cast<uint64_t>(numbers[3]), numbers[4]};
}

AppliedFile FileAt(const Chunk& versions, int64_t row) {
  FileNumbers numbers{};
  for (size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = versions[hudi::kFirstOrderingColumn + i]->GetValues<int64_t>(1)[row];
  return FileOf(numbers);
}

std::vector<AppliedFile> FilesOfMark(const json& mark) {
  std::vector<AppliedFile> files;
  for (const json& numbers : mark) files.push_back(FileOf(numbers.get<FileNumbers>()));
  return files;
}

// Takes `prefix` and at least that many digits off the front, or else nothing.
bool TakeNumbered(std::string_view& name, std::string_view prefix, size_t least_digits) {
  if (!name.starts_with(prefix)) return false;
  const size_t end = std::min(name.find_first_not_of("0123456789", prefix.size()), name.size());
  if (end - prefix.size() < least_digits) return false;
  name.remove_prefix(end);
  return true;
}

}  // namespace

AppliedFiles::AppliedFiles(const Context& context)
    : context_(context),
      ledger_(context, {}, arrow::DataTypeVector(kNumbersOfFile, arrow::int64())),
      memory_(*context.budget) {}

Status AppliedFiles::Put(const AppliedFile& file) {
  constexpr int64_t kBytesOfFile = 96;
  by_name_[file.name] = file;
  return At("the list of files that have been applied",
            memory_.Resize(std::ssize(by_name_) * kBytesOfFile));
}

Status AppliedFiles::Load(const state::SourcePosition& position) {
  position_ = position;
  by_name_.clear();
  ARROW_RETURN_NOT_OK(ForEachChunk(*ledger_.Read(position.runs), [&](const Chunk& versions) {
    for (int64_t row = 0; row < RowCount(versions); ++row)
      ARROW_RETURN_NOT_OK(Put(FileAt(versions, row)));
    return Status::OK();
  }));
  for (const AppliedFile& file : FilesOfMark(position.mark)) ARROW_RETURN_NOT_OK(Put(file));
  return Status::OK();
}

AppliedFile* AppliedFiles::Find(uint64_t name) {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? &found->second : nullptr;
}

void AppliedFiles::StartListing(bool is_whole) {
  for (auto& [name, file] : by_name_) file.is_listed = !is_whole;
}

// Of two with one name, the later counts.
Result<Chunk> AppliedFiles::ToVersions(std::vector<AppliedFile> files) const {
  std::ranges::reverse(files);
  std::ranges::stable_sort(files, {}, &AppliedFile::name);
  files.erase(std::ranges::unique(files, {}, &AppliedFile::name).begin(), files.end());
  StringColumnBuilder keys(context_.pool());
  for (const AppliedFile& file : files) keys.Append(std::format("{:016x}", file.name));
  ARROW_ASSIGN_OR_RAISE(ColumnPtr ops,
                        hudi::MakeOps(hudi::RowOp::kUpsert, std::ssize(files), context_.pool()));
  Chunk versions = {keys.Finish(), std::move(ops)};
  for (size_t i = 0; i < kNumbersOfFile; ++i) {
    ByteBuffer numbers(context_.pool());
    for (const AppliedFile& file : files) numbers.AppendValue(NumbersOf(file)[i]);
    versions.push_back(
        arrow::ArrayData::Make(arrow::int64(), std::ssize(files), {nullptr, numbers.Finish()}, 0));
  }
  return versions;
}

Result<state::SourcePosition> AppliedFiles::With(std::vector<AppliedFile> files,
                                                 int64_t generation) {
  added_ = std::move(files);
  forgotten_.clear();
  next_position_ = position_;
  for (const AppliedFile& file : added_) next_position_.mark.push_back(NumbersOf(file));
  if (next_position_.mark.size() <= kMostFilesInMark) return next_position_;

  ARROW_ASSIGN_OR_RAISE(Chunk latest, ToVersions(FilesOfMark(next_position_.mark)));
  const int64_t long_ago =
      (context_.clock->Now() - std::chrono::days(30)).time_since_epoch().count();
  const auto keeps = [&](const Chunk& versions, int64_t row) {
    const AppliedFile file = FileAt(versions, row);
    const AppliedFile* known = Find(file.name);
    if (file.applied_ms >= long_ago || (known != nullptr && known->is_listed)) return true;
    forgotten_.push_back(file.name);
    return false;
  };
  ARROW_ASSIGN_OR_RAISE(
      next_position_.runs,
      ledger_.Add(position_.runs,
                  {StreamOfOne(std::move(latest)), static_cast<int64_t>(next_position_.mark.size()),
                   INT64_MAX, generation, keeps}));
  next_position_.mark = json::array();
  return next_position_;
}

Status AppliedFiles::Keep() {
  position_ = std::move(next_position_);
  for (const uint64_t name : forgotten_) by_name_.erase(name);
  for (const AppliedFile& file : added_) ARROW_RETURN_NOT_OK(Put(file));
  return Status::OK();
}

bool IsFullLoad(std::string_view path) {
  std::string_view name = NameOf(path);
  if (TakeNumbered(name, "SEGMENT", 1)) return name.starts_with("_LOAD0");
  return name.starts_with("LOAD0") || (TakeNumbered(name, "LOAD_", 1) && name.starts_with("_000"));
}

std::string_view TimedNameOf(std::string_view path) {
  std::string_view rest = NameOf(path);
  return TakeNumbered(rest, "", 8) && TakeNumbered(rest, "-", 9) ? NameOf(path) : "";
}

}  // namespace weir::ingest
