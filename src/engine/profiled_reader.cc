#include "engine/profiled_reader.h"

#include <arrow/record_batch.h>

#include "weir/table.h"

namespace weir {
namespace {

class ProfiledReader : public arrow::RecordBatchReader {
 public:
  ProfiledReader(std::shared_ptr<RecordBatchReader> rows, std::shared_ptr<Profiler> profiler,
                 JobStage stage)
      : rows_(std::move(rows)), profiler_(std::move(profiler)), stage_(stage) {}

  ~ProfiledReader() override { profiler_->StopClock(); }
  ProfiledReader(const ProfiledReader&) = delete;
  ProfiledReader& operator=(const ProfiledReader&) = delete;

  std::shared_ptr<const Profiler> profiler() const { return profiler_; }
  std::shared_ptr<arrow::Schema> schema() const override { return rows_->schema(); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    const ProfileScope scope(profiler_.get());
    profiler_->Begin(stage_);
    const Status status = rows_->ReadNext(batch);
    if (!status.ok() || *batch == nullptr) profiler_->StopClock();
    return profiler_->Explain(status);
  }

  Status Close() override {
    profiler_->StopClock();
    return rows_->Close();
  }

 private:
  std::shared_ptr<RecordBatchReader> rows_;
  std::shared_ptr<Profiler> profiler_;
  JobStage stage_;
};

}  // namespace

Result<std::shared_ptr<arrow::RecordBatchReader>> engine::OpenProfiled(JobStage stage,
                                                                       const OpenReader& open) {
  const auto profiler = std::make_shared<Profiler>();
  const ProfileScope scope(profiler.get());
  ARROW_ASSIGN_OR_RAISE(auto rows, Guarded(open));
  profiler->StopClock();
  return std::make_shared<ProfiledReader>(std::move(rows), profiler, stage);
}

std::shared_ptr<const Profiler> engine::ProfilerOf(const arrow::RecordBatchReader& rows) {
  const auto* own = dynamic_cast<const ProfiledReader*>(&rows);
  return own != nullptr ? own->profiler() : nullptr;
}

Profile ProfileOf(const arrow::RecordBatchReader& rows) {
  const auto profiler = engine::ProfilerOf(rows);
  return profiler != nullptr ? profiler->Stages() : Profile();
}

}  // namespace weir
