#include "input/text/text_input.h"

#include <deque>

#include "base/log.h"
#include "base/text.h"
#include "input/text/block_reader.h"
#include "input/types/column_plan.h"
#include "schema/table_schema.h"

namespace weir::input {
namespace {

bool HasSemicolons(const TextLayout& layout) {
  return layout.csv && layout.csv->dialect.separator == ';';
}

}  // namespace

TextInput::TextInput(InputFiles files, const InputOptions& options, const TextHooks& hooks,
                     const FolderColumns& folders, const InputExpectation& expected,
                     Workspace& work)
    : files_(std::move(files)),
      options_(options),
      hooks_(hooks),
      folders_(folders),
      expected_(expected),
      work_(work) {}

Result<PlanRequest> TextInput::MakeRequest() const {
  ARROW_ASSIGN_OR_RAISE(arrow::FieldVector declared, ParseDeclaredTypes(options_.schema));
  return PlanRequest{.expected = expected_,
                     .options = options_,
                     .declared = std::move(declared),
                     .suggested = hooks_.suggested_types,
                     .given_elsewhere = folders_.names(),
                     .is_stream = hooks_.is_stream,
                     .needs_zones = hooks_.needs_zones};
}

Result<std::unique_ptr<TextBlocks>> TextInput::OpenBlocks(InputFile& file) const {
  std::vector<std::string> key = expected_.key_paths;
  const schema::NameIndex in_folders = folders_.NamesOf(file);
  std::erase_if(key, [&](const std::string& path) { return in_folders.Has(path); });
  auto opened = TextBlocks::Open(file, options_, key, work_);
  // The key helps to find the header, but SQL can do without it.
  if (!opened.ok() && expected_.is_for_sql()) opened = TextBlocks::Open(file, options_, {}, work_);
  ARROW_ASSIGN_OR_RAISE(auto blocks, std::move(opened));
  const std::optional<CsvLayout>& csv = blocks->layout().csv;
  if (!csv || csv->first_row_cells == 0 || csv->first_row_cells + 1 != options_.header.size() ||
      !hooks_.may_lack_column || !hooks_.may_lack_column(file.name(), options_.header[0])) {
    return blocks;
  }
  InputOptions shorter = options_;
  shorter.header.erase(shorter.header.begin());
  return TextBlocks::Open(file, shorter, key, work_);
}

Result<std::unique_ptr<TextBlocks>> TextInput::OpenBlocks(InputFile& file,
                                                          PlanRequest& request) const {
  ARROW_ASSIGN_OR_RAISE(auto blocks, OpenBlocks(file));
  request.is_json |= !blocks->layout().csv;
  request.has_semicolons |= HasSemicolons(blocks->layout());
  return blocks;
}

std::unique_ptr<TextRecords> TextInput::RecordsOf(const TextBlock& block) {
  if (block.layout->csv) return CsvRecordsOf(block, options_, warnings_, work_.pool());
  return JsonRecordsOf(block, hooks_.make_unwrapper ? hooks_.make_unwrapper() : nullptr,
                       work_.budget());
}

Status TextInput::Observe(const TextBlock& block, ShapeGuess& row) {
  const auto records = RecordsOf(block);
  LineFinder lines(block);
  const Whereabouts where = [&] { return lines.PlaceOf(records->text()); };
  while (records->Next()) {
    Status status;
    Status thrown = Guarded([&] {
      status = records->Observe(row, where);
      return Status::OK();
    });
    // Unlike a file, a message cannot be corrected, so a clash of names makes it a bad row.
    if (block.layout->json == JsonFraming::kMessages && FailedRow(thrown))
      status &= std::exchange(thrown, Status::OK());
    // The reader will set such a row aside.
    const bool goes_on =
        status.ok() || (expected_.bad_rows != nullptr && Is(ErrorKind::kInvalidInput, status));
    if (!goes_on || !thrown.ok()) return At(where(), thrown & status);
  }
  return Status::OK();
}

Status TextInput::PlanFromStart() {
  constexpr size_t kStartBytes = 256 << 10;
  ARROW_ASSIGN_OR_RAISE(PlanRequest request, MakeRequest());
  ARROW_ASSIGN_OR_RAISE(const auto known, request.KnownRow());
  ShapeGuess row(known, expected_.ignores_other_columns());
  size_t bytes = 0;
  for (auto file = files_.begin(); file != files_.end() && bytes < kStartBytes; ++file) {
    ARROW_ASSIGN_OR_RAISE(const auto blocks, OpenBlocks(**file, request));
    ARROW_ASSIGN_OR_RAISE(const std::optional<TextBlock> block, blocks->Next(kStartBytes));
    if (!block) continue;
    ARROW_RETURN_NOT_OK(Observe(*block, row));
    bytes += std::max(block->text.size(), kStartBytes / 4);
  }
  has_seen_semicolons_ = request.has_semicolons;
  Result<RowPlan> plan = PlanRow(row, request);
  if (!plan.ok() || plan->is_provisional) return PlanFromAll();
  plan_ = std::move(*plan);
  return Status::OK();
}

Status TextInput::ObserveAll(std::vector<TextBlock> blocks,
                             const std::shared_ptr<arrow::DataType>& known, ShapeGuess& row) {
  std::deque<ShapeGuess> parts;
  for (size_t i = 0; i < blocks.size(); ++i)
    parts.emplace_back(known, expected_.ignores_other_columns());
  ARROW_RETURN_NOT_OK(work_.executor().ParallelFor(
      blocks.size(), [&](size_t i) { return Observe(blocks[i], parts[i]); }));
  for (const ShapeGuess& part : parts) row.Merge(part);
  return Status::OK();
}

Status TextInput::PlanFromAll() {
  constexpr size_t kMostBlocksAtOnce = 16;  // They fit in half of one task's memory.
  has_seen_all_ = true;
  blocks_ = nullptr;
  json_files_.clear();
  warnings_.Take();
  ARROW_ASSIGN_OR_RAISE(PlanRequest request, MakeRequest());
  ARROW_ASSIGN_OR_RAISE(const auto known, request.KnownRow());
  ShapeGuess row(known, expected_.ignores_other_columns());
  const size_t at_once = std::min<size_t>(2L * work_.executor().threads(), kMostBlocksAtOnce);
  std::vector<TextBlock> waiting;
  int64_t waiting_bytes = 0;
  for (int64_t bytes_before = 0; const auto& file : files_) {
    ARROW_ASSIGN_OR_RAISE(const auto blocks, OpenBlocks(*file, request));
    while (true) {
      Result<std::optional<TextBlock>> block = blocks->Next(work_.sizes().chunk);
      if (!block.ok()) return ObserveAll(std::move(waiting), known, row) & block.status();
      if (!block->has_value()) break;
      waiting_bytes +=
          std::ssize(waiting.emplace_back(std::move(**block)).text);  // NOLINT(*-optional-access)
      if (waiting.size() < at_once && waiting_bytes < work_.sizes().task / 2) continue;
      ARROW_RETURN_NOT_OK(ObserveAll(std::exchange(waiting, {}), known, row));
      waiting_bytes = 0;
      bytes_surveyed_ = bytes_before + file->bytes_read();
      if (expected_.note_progress) expected_.note_progress();
    }
    bytes_before += file->size();
  }
  ARROW_RETURN_NOT_OK(ObserveAll(std::move(waiting), known, row));
  bytes_surveyed_ = 0;
  return PlanRow(row, request).Value(&plan_);
}

Status TextInput::Open(InputFile& file) {
  ARROW_ASSIGN_OR_RAISE(blocks_, OpenBlocks(file));
  if (!has_seen_all_ && HasSemicolons(blocks_->layout()) && !has_seen_semicolons_)
    return InvalidInput(file.name(), " may have decimal commas, unlike the files before it");
  if (const auto& csv = blocks_->layout().csv; csv && expected_.is_for_sql()) {
    arrow::FieldVector fields;
    for (const std::string& name : csv->names) fields.push_back(arrow::field(name, arrow::null()));
    expected_.note_declared(arrow::Schema(fields));
  }
  const MutexLock lock(mutex_);
  json_file_ = nullptr;
  if (blocks_->layout().csv || expected_.columns == nullptr || hooks_.has_changes ||
      expected_.ignores_other_columns())
    return Status::OK();
  std::erase_if(json_files_, [&](const auto& earlier) REQUIRES(mutex_) {
    return earlier.use_count() == 1 && CheckGiven(*earlier).ok();
  });
  json_file_ =
      json_files_.emplace_back(std::make_shared<JsonFile>(file.name(), folders_.NamesOf(file)));
  return Status::OK();
}

void TextInput::NoteGiven(TextColumn& column, JsonFile& file) {
  file.given.insert(column.plan().path);
  if (column.type_id() != arrow::Type::STRUCT) return;
  for (TextColumn& field : column.children()) {
    if (field.was_given) NoteGiven(field, file);
  }
}

Status TextInput::CheckGiven(const JsonFile& file) const {
  if (file.given.empty()) return Status::OK();
  const auto has = [&](const std::string& path) REQUIRES(mutex_) {
    return file.given.contains(path) || file.in_folders.Has(path);
  };
  for (const std::string& name : expected_.columns->field_names()) {
    if (name != schema::kIsDeletedColumn && !has(name) && expected_.note_absent)
      expected_.note_absent(name);
  }
  // Rows that landed in the partition of nulls by mistake would duplicate the stored ones.
  for (const std::string& path : expected_.identity_paths) {
    if (has(path)) continue;
    return InvalidInput(file.name, ": no line has the key or partition column ", path,
                        "; add it, as null if that is meant");
  }
  return Status::OK();
}

void TextInput::WarnOfLayout(const TextBlocks& blocks) {
  const TextLayout& layout = blocks.layout();
  if (layout.csv && !layout.csv->first_skipped.empty()) {
    warnings_.Add("title", Concat(layout.name, ": what is above the header is skipped (",
                                  Quoted(layout.csv->first_skipped), "); ", Option("skip_lines"),
                                  " says where that is"));
  }
  if (layout.csv && layout.csv->dialect.has_backslashes && options_.quoting == Quoting::kDetect)
    warnings_.Add("backslashes", layout.name +
                                     ": within quotes, a backslash is taken for an escape; " +
                                     Option("quoting") + " says whether it is");
  if (layout.csv && layout.csv->has_stray_quotes)
    warnings_.Add("quotes", layout.name +
                                ": its quotes do not enclose values, so they are read as text; " +
                                Option("quoting") + " says how they do");
}

Result<std::optional<InputSplit>> TextInput::NextSplit() {
  if (blocks_ == nullptr) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(std::optional<TextBlock> block, blocks_->Next(work_.sizes().chunk));
  if (!block) {
    WarnOfLayout(*std::exchange(blocks_, nullptr));
    return std::nullopt;
  }
  const auto inspect = [this, file = json_file_](TextColumn& rows) {
    const MutexLock lock(mutex_);
    if (file != nullptr) NoteGiven(rows, *file);
  };
  const auto reader = std::make_shared<BlockReader>(
      std::move(*block),
      BlockReader::Setting{plan_.row, [this](const TextBlock& own) { return RecordsOf(own); },
                           has_seen_all_ ? expected_.bad_rows : nullptr, inspect,
                           /*flags_missing=*/!hooks_.has_changes},
      work_);
  return InputSplit{.name = blocks_->layout().name, .batches = reader, .origins = reader};
}

Status TextInput::Finish() {
  const MutexLock lock(mutex_);
  for (const auto& file : json_files_) ARROW_RETURN_NOT_OK(CheckGiven(*file));
  for (std::string& warning : plan_.warnings) warnings_.Add(warning, warning);
  for (const std::string& warning : warnings_.Take()) Log(LogLevel::kWarning, warning);
  for (const std::string& remark : plan_.remarks) Log(LogLevel::kInfo, remark);
  return Status::OK();
}

}  // namespace weir::input
