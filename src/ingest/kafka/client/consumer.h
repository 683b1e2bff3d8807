#pragma once

#include <span>

#include "ingest/kafka/client/library.h"
#include "ingest/kafka/client/settings.h"
#include "input/message.h"
#include "memory/budget.h"

namespace weir::ingest::kafka {

using Offsets = std::vector<int64_t>;  // By partition.

// A topic at one moment.
struct Topic {
  std::string name;
  std::string id;  // It differs in another cluster, and once the topic is created again.
  Offsets first;
  Offsets end;  // Before any open transaction.
};

// A connection to a cluster. It joins no group, and fetches only during Read. A call fails as an
// Outage if it may succeed later. For one thread.
class Consumer {
 public:
  // `check_wanted` is asked during each wait, which ends with its failure.
  static Result<std::unique_ptr<Consumer>> Open(const Address& address, Settings settings,
                                                const std::string& default_group,
                                                MemoryBudget& budget,
                                                std::function<Status()> check_wanted);
  Consumer(std::string brokers, MemoryBudget& budget, std::function<Status()> check_wanted)
      : brokers_(std::move(brokers)), budget_(budget), check_wanted_(std::move(check_wanted)) {}
  ~Consumer();

  // How long to wait for a cluster that has gone away, if not for ever.
  std::chrono::milliseconds patience() const { return patience_; }

  Result<std::vector<std::string>> ListTopics();
  // It leaves out those that do not exist.
  Result<std::vector<Topic>> Survey(const std::vector<std::string>& names);
  // Whether the topic of that name is still that one.
  Result<bool> StillExists(const Topic& topic);
  // Where each partition's first message is that has that time or a later one, or else its end.
  Result<Offsets> OffsetsAt(const Topic& topic, int64_t time_ms);

  // Gives the committed messages between those offsets to `take`, each partition's in order, until
  // that returns false. Returns whether it gave all.
  Result<bool> Read(const Topic& topic, const Offsets& from, const Offsets& to,
                    const std::function<Result<bool>(const input::Message&)>& take);

  // Tells the consumer group, for tools that show lag. Nothing depends on it, so it only warns.
  void Report(const std::string& topic, const Offsets& offsets);
  // Waits a little for the answers to those.
  void FinishReports();

 private:
  using Partitions = Owned<rd_kafka_topic_partition_list_t>;
  using Event = Owned<rd_kafka_event_t>;
  using Request = std::function<void(const rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>;
  class Reading;

  static void OnError(rd_kafka_t* client, int code, const char* reason, void* self);
  Status Start(const std::map<std::string, std::string>& settings);
  int request_ms() const;
  void Send(const Request& request, rd_kafka_queue_t* answers);
  Result<Event> Ask(const Request& request);
  Status Greet();
  Status CheckFirstContact(std::chrono::steady_clock::duration waited) const;
  Status Unreachable(std::string_view why) const;
  // Their offsets are all 0.
  Result<std::vector<Topic>> Describe(const std::vector<std::string>& names);
  // `when` is a time, or one of librdkafka's logical offsets.
  Result<std::vector<Offsets>> LookUp(std::span<const Topic> topics, int64_t when);
  // Keeps librdkafka's knowledge of the topic, and brings that up to date.
  Status Follow(const Topic& topic);
  void SendReport(const std::string& topic, const Offsets& offsets);
  // Takes the answers that have come, and sends the reports again if that may help.
  void TendReports();
  void WarnOfReports(std::string_view why);
  // Some of librdkafka's errors repeat a setting.
  std::string WithoutSecrets(std::string text) const;

  struct Followed {
    Owned<rd_kafka_topic_t> handle{nullptr, nullptr};
    size_t partitions = 0;
  };

  const std::string brokers_;
  MemoryBudget& budget_;
  const std::function<Status()> check_wanted_;
  std::string group_;
  std::chrono::milliseconds patience_{};
  rd_kafka_t* client_ = nullptr;
  rd_kafka_queue_t* report_answers_ = nullptr;
  std::map<std::string, Followed> followed_;
  std::optional<std::string> cluster_;  // Its id, once it has answered.
  std::vector<std::string> secrets_;
  std::string last_error_;
  bool was_refused_ = false;
  bool has_found_all_down_ = false;
  std::map<std::string, Offsets> reported_;  // The latest of each topic.
  int open_reports_ = 0;
  bool must_report_again_ = false;
  bool has_warned_of_reports_ = false;
};

}  // namespace weir::ingest::kafka
