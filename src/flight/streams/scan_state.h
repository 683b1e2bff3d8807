#pragma once

#include <deque>
#include <map>

#include "distributed/read_parts.h"
#include "flight/streams/stream_pool.h"

namespace weir::flight {

// How far one stream's tasks have come, and the messages that they have made ahead. Any of that can
// be given up and made again, since a task always gives the same rows. Not thread-safe, but a task
// that is running belongs to the thread that runs it.
class ScanState {
 public:
  struct Task {
    size_t index = 0;
    int64_t rows_made = 0;  // Sent or ready.
    int64_t messages_ready = 0;
    bool is_exhausted = false;
    bool is_running = false;

    // While it is open.
    bool is_open = false;
    std::unique_ptr<ChunkStream> rows;
    int64_t rows_read = 0;  // Less than `rows_made` while a restarted task catches up.
    SteadyClock::time_point opened;
    SteadyClock::duration cost{};
  };

  // `open_bytes` counts the working memory of the open tasks of all streams.
  ScanState(Context context, scan::ReadTasks tasks, size_t most_open, int64_t& open_bytes);
  ~ScanState();
  ScanState(const ScanState&) = delete;
  ScanState& operator=(const ScanState&) = delete;

  int64_t task_bytes() const { return tasks_.task_bytes; }
  int64_t ready_bytes() const { return ready_bytes_; }
  int64_t running() const { return running_; }
  // The most that it would take to bring a task back to where it has been.
  SteadyClock::duration longest_cost() const { return longest_cost_; }
  bool has_open_task() const { return open_ > 0; }
  bool has_message() const { return !ready_.empty(); }
  bool is_finished() const;

  // The task that is to go on, if there is one: preferably one that is open.
  Task* NextTask();
  // A step is these three calls. Only the second takes long, and others may be made beside it.
  void BeginStep(Task& task);
  Result<std::vector<Message>> Step(Task& task, int64_t message_bytes) const;
  void EndStep(Task& task, std::vector<Message> messages);

  Message TakeMessage();

  // Closes one task that has stood still for as long as it would take to do again, and for at least
  // `least`. Returns false if there is none.
  bool CloseIdleTask(SteadyClock::duration least);
  // Drops the latest messages, down to `bytes`. No task may be running.
  void Rewind(int64_t bytes);
  // No task may be running.
  void CloseAll();

 private:
  void Close(Task& task);
  void ForgetIfDone(const Task& task);

  const Context context_;
  const scan::ReadTasks tasks_;
  const size_t most_open_;
  int64_t& open_bytes_;
  int64_t rows_left_;
  size_t next_task_ = 0;
  std::map<size_t, Task> unfinished_;
  size_t open_ = 0;
  int64_t running_ = 0;
  std::deque<std::pair<size_t, Message>> ready_;  // With their tasks.
  int64_t ready_bytes_ = 0;
  SteadyClock::duration longest_cost_{};
};

}  // namespace weir::flight
