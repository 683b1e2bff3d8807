#include "flight/streams/scan_state.h"

#include <ranges>

namespace weir::flight {

// With a limit only one task is open, since a step must know how many rows are left.
ScanState::ScanState(Context context, scan::ReadTasks tasks, size_t most_open, int64_t& open_bytes)
    : context_(std::move(context)),
      tasks_(std::move(tasks)),
      most_open_(tasks_.limit ? 1 : most_open),
      open_bytes_(open_bytes),
      rows_left_(tasks_.limit.value_or(INT64_MAX)) {}

ScanState::~ScanState() { CloseAll(); }

bool ScanState::is_finished() const {
  return ready_.empty() &&
         (rows_left_ == 0 || (unfinished_.empty() && next_task_ == tasks_.stages.size()));
}

ScanState::Task* ScanState::NextTask() {
  if (rows_left_ == 0) return nullptr;
  std::optional<size_t> stage;
  Task* closed = nullptr;
  for (auto& [index, task] : unfinished_) {
    if (task.is_exhausted) continue;
    if (!stage) stage = tasks_.stages[index];
    if (tasks_.stages[index] != *stage) break;
    if (task.is_open && !task.is_running) return &task;
    if (!task.is_open && closed == nullptr) closed = &task;
  }
  if (open_ >= most_open_) return nullptr;
  if (closed != nullptr || next_task_ == tasks_.stages.size()) return closed;
  if (stage && tasks_.stages[next_task_] != *stage) return nullptr;
  const size_t index = next_task_++;
  return &(unfinished_[index] = {.index = index});
}

void ScanState::BeginStep(Task& task) {
  WEIR_ASSERT(!task.is_running && !task.is_exhausted);
  task.is_running = true;
  ++running_;
  if (std::exchange(task.is_open, true)) return;
  task.opened = SteadyClock::now();
  ++open_;
  open_bytes_ += tasks_.task_bytes;
}

Result<std::vector<Message>> ScanState::Step(Task& task, int64_t message_bytes) const {
  const auto start = SteadyClock::now();
  if (task.rows == nullptr)
    ARROW_RETURN_NOT_OK(tasks_.open(context_, task.index).Value(&task.rows));
  ARROW_ASSIGN_OR_RAISE(const std::optional<Chunk> chunk, task.rows->Next());
  const int64_t repeated = std::max<int64_t>(task.rows_made - task.rows_read, 0);
  std::vector<Message> messages;
  if (!chunk) {
    task.rows.reset();
    if (repeated > 0) return Corrupt("the table's files have changed while they were read");
    return messages;
  }
  const int64_t fresh =
      std::min(RowCount(*chunk) - repeated, tasks_.limit ? rows_left_ : INT64_MAX);
  task.rows_read += RowCount(*chunk);
  ARROW_RETURN_NOT_OK(EncodeRows(tasks_.schema, *chunk, repeated, repeated + fresh, message_bytes,
                                 [&](Message message) {
                                   messages.push_back(std::move(message));
                                   return Status::OK();
                                 }));
  task.cost += SteadyClock::now() - start;
  return messages;
}

void ScanState::EndStep(Task& task, std::vector<Message> messages) {
  WEIR_ASSERT(task.is_running && task.is_open && running_ > 0);
  task.is_running = false;
  --running_;
  longest_cost_ = std::max(longest_cost_, task.cost);
  for (Message& message : messages) {
    task.rows_made += message.rows;
    ++task.messages_ready;
    rows_left_ -= message.rows;
    ready_bytes_ += message.bytes->size();
    ready_.emplace_back(task.index, std::move(message));
  }
  task.is_exhausted = task.rows == nullptr;
  if (task.is_exhausted || rows_left_ == 0) Close(task);
  ForgetIfDone(task);
}

Message ScanState::TakeMessage() {
  WEIR_ASSERT(has_message());
  auto [index, message] = std::move(ready_.front());
  ready_.pop_front();
  ready_bytes_ -= message.bytes->size();
  Task& task = unfinished_.at(index);
  --task.messages_ready;
  ForgetIfDone(task);
  return message;
}

bool ScanState::CloseIdleTask(SteadyClock::duration least) {
  const auto now = SteadyClock::now();
  for (auto& [index, task] : unfinished_ | std::views::reverse) {
    if (!task.is_open || task.is_running ||
        now - task.opened - task.cost < std::max(least, task.cost))
      continue;
    Close(task);
    return true;
  }
  return false;
}

void ScanState::Rewind(int64_t bytes) {
  if (ready_bytes_ <= bytes) return;
  // Open tasks of later stages would keep an earlier one from opening again.
  CloseAll();
  for (; ready_bytes_ > bytes; ready_.pop_back()) {
    const auto& [index, message] = ready_.back();
    Task& task = unfinished_.at(index);
    task.rows_made -= message.rows;
    --task.messages_ready;
    task.is_exhausted = false;
    rows_left_ += message.rows;
    ready_bytes_ -= message.bytes->size();
  }
}

void ScanState::CloseAll() {
  WEIR_ASSERT(running_ == 0);
  for (auto& [index, task] : unfinished_) Close(task);
}

void ScanState::Close(Task& task) {
  if (!std::exchange(task.is_open, false)) return;
  task.rows.reset();
  task.rows_read = 0;
  task.cost = {};
  --open_;
  open_bytes_ -= tasks_.task_bytes;
  WEIR_ASSERT(!task.is_running && open_bytes_ >= 0);
}

void ScanState::ForgetIfDone(const Task& task) {
  if (task.is_exhausted && task.messages_ready == 0) unfinished_.erase(size_t{task.index});
}

}  // namespace weir::flight
