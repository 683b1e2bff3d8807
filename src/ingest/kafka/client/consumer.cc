#include "ingest/kafka/client/consumer.h"

#include <set>

#include "base/interrupt.h"
#include "base/log.h"
#include "base/text.h"

namespace weir::ingest::kafka {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

constexpr int kPollMs = 50;
constexpr milliseconds kLongestRequest(15'000);

// Fetches are small, since librdkafka unpacks all of one at once, and then holds a few hundred
// bytes beside each message.
std::map<std::string, std::string> DefaultSettings(const MemoryBudget& budget) {
  const int64_t fetch_bytes = std::clamp(budget.limit_bytes() / 4096, 32 * kKiB, 4 * kMiB);
  return {
      {"client.id", "weir"},
      {"enable.metrics.push", "false"},
      {"enable.auto.offset.store", "false"},
      {"check.crcs", "true"},
      {"socket.keepalive.enable", "true"},
      {"socket.timeout.ms", "60000"},
      {"reconnect.backoff.max.ms", "2000"},

      {"fetch.max.bytes", Concat(fetch_bytes)},
      {"queued.max.messages.kbytes", Concat(64 * fetch_bytes / kKiB)},
      {"queued.min.messages", "20000"},
      // It fetches only what is known to be there, and a fetch that waits holds up all requests.
      {"fetch.wait.max.ms", "2"},
      {"fetch.queue.backoff.ms", "1"},
      {"fetch.error.backoff.ms", "50"}};
}

// It logs its failures besides reporting them, so only what `debug` asks for is passed on.
void OnLog(const rd_kafka_t* /*client*/, int level, const char* /*topic*/, const char* text) {
  constexpr int kDebugLevel = 7;
  if (level == kDebugLevel) Log(LogLevel::kInfo, text);
}

Owned<rd_kafka_topic_partition_list_t> NoPartitions() {
  return {Lib().rd_kafka_topic_partition_list_new(1), Lib().rd_kafka_topic_partition_list_destroy};
}

void AddPartition(const std::string& topic, size_t partition, int64_t offset,
                  rd_kafka_topic_partition_list_t& list) {
  Lib()
      .rd_kafka_topic_partition_list_add(&list, topic.c_str(), static_cast<int32_t>(partition))
      ->offset = offset;
}

std::optional<std::string_view> BytesOrNull(const void* bytes, size_t size) {
  if (bytes == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(bytes), size);
}

Status FailureOf(rd_kafka_resp_err_t code, const std::string& message) {
  switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
      return Status::IOError(message, "; give this user the rights to describe and read the topic");
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE:
    case RD_KAFKA_RESP_ERR__LOG_TRUNCATION:
    case RD_KAFKA_RESP_ERR__FATAL:
      return Status::IOError(message);
    default:
      return Outage(message);
  }
}

rd_kafka_resp_err_t FailureOfReport(rd_kafka_event_t& answer) {
  if (const auto code = Lib().rd_kafka_event_error(&answer)) return code;
  size_t count = 0;
  const auto** groups = Lib().rd_kafka_AlterConsumerGroupOffsets_result_groups(&answer, &count);
  for (const auto* group : std::span(groups, count)) {
    if (const auto* error = Lib().rd_kafka_group_result_error(group))
      return Lib().rd_kafka_error_code(error);
    const auto* list = Lib().rd_kafka_group_result_partitions(group);
    for (const auto& partition : std::span(list->elems, list->cnt)) {
      if (partition.err != 0) return partition.err;
    }
  }
  return RD_KAFKA_RESP_ERR_NO_ERROR;
}

// As when a group's coordinator has just started, or has moved.
constexpr std::array kPassingFailuresOfReports = {
    RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS, RD_KAFKA_RESP_ERR_COORDINATOR_NOT_AVAILABLE,
    RD_KAFKA_RESP_ERR_NOT_COORDINATOR, RD_KAFKA_RESP_ERR__TIMED_OUT, RD_KAFKA_RESP_ERR__TRANSPORT};

}  // namespace

// The partitions of one Read, each of which is fetched until it has reached its end.
class Consumer::Reading {
 public:
  Reading(rd_kafka_t* client, const std::string& topic, Offsets from, const Offsets& to)
      : client_(client), topic_(topic), next_(std::move(from)), to_(to) {}
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;

  ~Reading() {
    for (const int32_t partition : std::set(open_)) Close(partition);
    // What was fetched beyond the ends is freed only as it is polled.
    while (auto* rest = Lib().rd_kafka_consumer_poll(client_, 0))
      Lib().rd_kafka_message_destroy(rest);
  }

  Status Start() {
    const Partitions partitions = NoPartitions();
    for (int32_t partition = 0; partition < std::ssize(to_); ++partition) {
      if (next_[partition] >= to_[partition]) continue;
      AddPartition(topic_, partition, next_[partition], *partitions);
      open_.insert(partition);
    }
    const Owned<rd_kafka_error_t> error(
        Lib().rd_kafka_incremental_assign(client_, partitions.get()), Lib().rd_kafka_error_destroy);
    if (error == nullptr) return Status::OK();
    open_.clear();
    return Status::IOError("topic ", topic_, ": ", Lib().rd_kafka_error_string(error.get()));
  }

  bool is_done() const { return open_.empty(); }

  // Whether it is a message to take. Markers of transactions and compaction leave gaps in the
  // offsets, so the last one that is wanted may never come.
  Result<bool> Meet(const rd_kafka_message_t& message) {
    if (message.rkt == nullptr || topic_ != Lib().rd_kafka_topic_name(message.rkt)) return false;
    const int32_t partition = message.partition;
    const bool is_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err != 0 && !is_end) {
      return FailureOf(message.err, Concat("topic ", topic_, ", partition ", partition, ": ",
                                           Lib().rd_kafka_message_errstr(&message)));
    }
    if (!open_.contains(partition) || message.offset < next_[partition]) return false;
    next_[partition] = message.offset + (is_end ? 0 : 1);
    if (next_[partition] >= to_[partition]) Close(partition);
    return !is_end && message.offset < to_[partition];
  }

 private:
  void Close(int32_t partition) {
    const Partitions one = NoPartitions();
    AddPartition(topic_, partition, 0, *one);
    if (auto* error = Lib().rd_kafka_incremental_unassign(client_, one.get()))
      Lib().rd_kafka_error_destroy(error);
    open_.erase(partition);
  }

  rd_kafka_t* client_;
  const std::string& topic_;
  Offsets next_;
  const Offsets& to_;
  std::set<int32_t> open_;
};

Result<std::unique_ptr<Consumer>> Consumer::Open(const Address& address, Settings settings,
                                                 const std::string& default_group,
                                                 MemoryBudget& budget,
                                                 std::function<Status()> check_wanted) {
  settings.client["bootstrap.servers"] = address.brokers;
  settings.client.emplace("group.id", default_group);
  // To a consumer, it is only the least that a fetch may ask for.
  settings.client["message.max.bytes"] = "1000";
  settings.client.merge(DefaultSettings(budget));
  auto consumer = std::make_unique<Consumer>(address.brokers, budget, std::move(check_wanted));
  ARROW_RETURN_NOT_OK(consumer->Start(settings.client));
  ARROW_RETURN_NOT_OK(consumer->Greet());
  return consumer;
}

Status Consumer::Start(const std::map<std::string, std::string>& settings) {
  Owned<rd_kafka_conf_t> config(Lib().rd_kafka_conf_new(), Lib().rd_kafka_conf_destroy);
  std::array<char, 512> why{};
  for (const auto& [key, value] : settings) {
    constexpr std::array kSecret = {"password", "secret", "passphrase", ".pem",
                                    "oauthbearer.config"};
    if (std::ranges::any_of(kSecret,
                            [&](const char* part) { return key.find(part) != std::string::npos; }))
      std::ranges::move(Split(value, ' '), std::back_inserter(secrets_));
    const rd_kafka_conf_res_t result =
        Lib().rd_kafka_conf_set(config.get(), key.c_str(), value.c_str(), why.data(), why.size());
    if (result == RD_KAFKA_CONF_OK) continue;
    // librdkafka's own words may repeat the value.
    return InvalidInput(
        "librdkafka ",
        result == RD_KAFKA_CONF_UNKNOWN ? "has no setting " : "cannot take that value for ",
        Quoted(key), "; its names and values are in its CONFIGURATION.md, and differ from Java's");
  }
  group_ = settings.at("group.id");
  patience_ = milliseconds(ParseNumber<int64_t>(settings.at("socket.timeout.ms")).value_or(60'000));
  Lib().rd_kafka_conf_set_opaque(config.get(), this);
  Lib().rd_kafka_conf_set_error_cb(config.get(), OnError);
  Lib().rd_kafka_conf_set_log_cb(config.get(), OnLog);
  client_ = Lib().rd_kafka_new(RD_KAFKA_CONSUMER, config.get(), why.data(), why.size());
  if (client_ == nullptr)
    return InvalidInput("the settings for Kafka do not work: ", WithoutSecrets(why.data()));
  std::ignore = config.release();  // The client owns it.
  report_answers_ = Lib().rd_kafka_queue_new(client_);
  return Status::OK();
}

Consumer::~Consumer() {
  if (client_ == nullptr) return;
  followed_.clear();
  Lib().rd_kafka_queue_destroy(report_answers_);
  Lib().rd_kafka_destroy_flags(client_, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

std::string Consumer::WithoutSecrets(std::string text) const {
  constexpr std::string_view kHidden = "***";
  for (const std::string& secret : secrets_) {
    for (size_t at = 0; !secret.empty() && (at = text.find(secret, at)) != std::string::npos;
         at += kHidden.size())
      text.replace(at, secret.size(), kHidden);
  }
  return text;
}

void Consumer::OnError(rd_kafka_t* /*client*/, int code, const char* reason, void* self) {
  Consumer& consumer = *static_cast<Consumer*>(self);
  const bool are_all_down = code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN;
  if (!are_all_down) consumer.last_error_ = consumer.WithoutSecrets(reason);
  consumer.was_refused_ |= code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
  consumer.has_found_all_down_ |= are_all_down;
}

// A wrong address or setting must not pass for an outage. But a host has several addresses, as
// localhost does, and the client needs a moment to try them all.
Status Consumer::CheckFirstContact(steady_clock::duration waited) const {
  constexpr milliseconds kForAllAddresses(1500);
  if (cluster_ || !(was_refused_ || (has_found_all_down_ && waited > kForAllAddresses)))
    return Status::OK();
  return Status::IOError("cannot connect to Kafka at ", brokers_, ": ",
                         last_error_.empty() ? "it closes the connection" : last_error_,
                         "; check the address, and the settings for TLS and SASL in ",
                         Option("kafka_config"));
}

Status Consumer::Unreachable(std::string_view why) const {
  return Outage(Concat("Kafka at ", brokers_, " does not answer: ", why,
                       last_error_.empty() ? "" : "; " + last_error_));
}

void Consumer::Send(const Request& request, rd_kafka_queue_t* answers) {
  const Owned<rd_kafka_AdminOptions_t> options(
      Lib().rd_kafka_AdminOptions_new(client_, RD_KAFKA_ADMIN_OP_ANY),
      Lib().rd_kafka_AdminOptions_destroy);
  Lib().rd_kafka_AdminOptions_set_request_timeout(options.get(), request_ms(), nullptr, 0);
  request(options.get(), answers);
}

int Consumer::request_ms() const {
  return static_cast<int>(std::min(patience_, kLongestRequest).count());
}

Result<Consumer::Event> Consumer::Ask(const Request& request) {
  const Owned<rd_kafka_queue_t> answers(Lib().rd_kafka_queue_new(client_),
                                        Lib().rd_kafka_queue_destroy);
  const auto start = steady_clock::now();
  Send(request, answers.get());
  while (true) {
    Event answer(Lib().rd_kafka_queue_poll(answers.get(), kPollMs), Lib().rd_kafka_event_destroy);
    Lib().rd_kafka_poll(client_, 0);
    if (answer != nullptr && Lib().rd_kafka_event_error(answer.get()) == 0) {
      last_error_.clear();
      return answer;
    }
    ARROW_RETURN_NOT_OK(CheckFirstContact(steady_clock::now() - start));
    if (answer != nullptr) return Unreachable(Lib().rd_kafka_event_error_string(answer.get()));
    ARROW_RETURN_NOT_OK(check_wanted_());
  }
}

Status Consumer::Greet() {
  ARROW_ASSIGN_OR_RAISE(const Event answer, Ask([&](const auto* options, auto* answers) {
                          Lib().rd_kafka_DescribeCluster(client_, options, answers);
                        }));
  const char* id = Lib().rd_kafka_DescribeCluster_result_cluster_id(answer.get());
  cluster_ = id != nullptr ? id : "";
  return Status::OK();
}

Result<std::vector<std::string>> Consumer::ListTopics() {
  ARROW_RETURN_NOT_OK(Greet());  // Unlike what follows, it can be interrupted.
  const rd_kafka_metadata_t* found = nullptr;
  if (const auto code = Lib().rd_kafka_metadata(client_, 1, nullptr, &found, request_ms()))
    return Unreachable(Lib().rd_kafka_err2str(code));
  const Owned<const rd_kafka_metadata_t> all(found, Lib().rd_kafka_metadata_destroy);
  std::vector<std::string> names;
  for (const auto& topic : std::span(all->topics, all->topic_cnt)) names.emplace_back(topic.topic);
  return names;
}

Result<std::vector<Topic>> Consumer::Describe(const std::vector<std::string>& names) {
  std::vector<const char*> texts(names.size());
  std::ranges::transform(names, texts.begin(), &std::string::c_str);
  const Owned<rd_kafka_TopicCollection_t> wanted(
      Lib().rd_kafka_TopicCollection_of_topic_names(texts.data(), texts.size()),
      Lib().rd_kafka_TopicCollection_destroy);
  ARROW_ASSIGN_OR_RAISE(const Event answer, Ask([&](const auto* options, auto* answers) {
                          Lib().rd_kafka_DescribeTopics(client_, wanted.get(), options, answers);
                        }));
  size_t count = 0;
  const auto** descriptions = Lib().rd_kafka_DescribeTopics_result_topics(answer.get(), &count);
  std::vector<Topic> topics;
  for (const auto* description : std::span(descriptions, count)) {
    const std::string name = Lib().rd_kafka_TopicDescription_name(description);
    if (const auto* error = Lib().rd_kafka_TopicDescription_error(description)) {
      const rd_kafka_resp_err_t code = Lib().rd_kafka_error_code(error);
      if (code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) continue;
      return FailureOf(code, Concat("topic ", name, ": ", Lib().rd_kafka_error_string(error)));
    }
    size_t partitions = 0;
    Lib().rd_kafka_TopicDescription_partitions(description, &partitions);
    // Before Kafka 2.8, a topic has no id of its own.
    const rd_kafka_Uuid_t* id = Lib().rd_kafka_TopicDescription_topic_id(description);
    topics.push_back({name,
                      Lib().rd_kafka_Uuid_least_significant_bits(id) != 0
                          ? Lib().rd_kafka_Uuid_base64str(id)
                          : Concat(cluster_.value_or(""), "/", name),
                      Offsets(partitions), Offsets(partitions)});
  }
  return topics;
}

Status Consumer::Follow(const Topic& topic) {
  Followed& followed = followed_[topic.name];
  if (followed.partitions == topic.end.size()) return Status::OK();
  if (followed.handle == nullptr) {
    followed.handle = {Lib().rd_kafka_topic_new(client_, topic.name.c_str(), nullptr),
                       Lib().rd_kafka_topic_destroy};
  }
  const rd_kafka_metadata_t* found = nullptr;
  if (const auto code =
          Lib().rd_kafka_metadata(client_, 0, followed.handle.get(), &found, request_ms()))
    return Unreachable(Lib().rd_kafka_err2str(code));
  if (found->topic_cnt == 1) followed.partitions = found->topics->partition_cnt;
  Lib().rd_kafka_metadata_destroy(found);
  return Status::OK();
}

Result<std::vector<Offsets>> Consumer::LookUp(std::span<const Topic> topics, int64_t when) {
  const Partitions partitions = NoPartitions();
  std::vector<Offsets> found;
  for (const Topic& topic : topics) {
    found.emplace_back(topic.end.size());
    for (size_t partition = 0; partition < topic.end.size(); ++partition)
      AddPartition(topic.name, partition, when, *partitions);
  }
  if (partitions->cnt == 0) return found;
  if (const auto code = Lib().rd_kafka_offsets_for_times(client_, partitions.get(), request_ms()))
    return FailureOf(code, Unreachable(Lib().rd_kafka_err2str(code)).message());
  for (const auto& each : std::span(partitions->elems, partitions->cnt)) {
    if (each.err != 0 || (when < 0 && each.offset < 0)) {
      return FailureOf(each.err, Concat("topic ", each.topic, ", partition ", each.partition,
                                        " has no offsets: ", Lib().rd_kafka_err2str(each.err)));
    }
    const auto topic = std::ranges::find(topics, std::string_view(each.topic), &Topic::name);
    found[topic - topics.begin()][each.partition] =
        each.offset >= 0 ? each.offset : topic->end[each.partition];
  }
  return found;
}

Result<std::vector<Topic>> Consumer::Survey(const std::vector<std::string>& names) {
  TendReports();
  if (names.empty()) return std::vector<Topic>();
  ARROW_ASSIGN_OR_RAISE(std::vector<Topic> topics, Describe(names));
  for (const Topic& topic : topics) ARROW_RETURN_NOT_OK(Follow(topic));
  ARROW_ASSIGN_OR_RAISE(std::vector<Offsets> firsts, LookUp(topics, RD_KAFKA_OFFSET_BEGINNING));
  ARROW_ASSIGN_OR_RAISE(std::vector<Offsets> ends, LookUp(topics, RD_KAFKA_OFFSET_END));
  for (size_t i = 0; i < topics.size(); ++i) {
    topics[i].first = std::move(firsts[i]);
    topics[i].end = std::move(ends[i]);
  }
  return topics;
}

Result<bool> Consumer::StillExists(const Topic& topic) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Topic> now, Describe({topic.name}));
  return !now.empty() && now[0].id == topic.id;
}

Result<Offsets> Consumer::OffsetsAt(const Topic& topic, int64_t time_ms) {
  ARROW_RETURN_NOT_OK(check_wanted_());
  ARROW_ASSIGN_OR_RAISE(std::vector<Offsets> found, LookUp({&topic, 1}, time_ms));
  return std::move(found[0]);
}

Result<bool> Consumer::Read(const Topic& topic, const Offsets& from, const Offsets& to,
                            const std::function<Result<bool>(const input::Message&)>& take) {
  constexpr int64_t kMessagesBetweenChecks = 4096;
  Reservation fetched(budget_);
  ARROW_RETURN_NOT_OK(fetched.Resize(std::min(budget_.workable_bytes() / 3, 512 * kMiB)));
  Reading reading(client_, topic.name, from, to);
  ARROW_RETURN_NOT_OK(reading.Start());
  for (int64_t count = 0, idle_ms = 0; !reading.is_done(); ++count) {
    const Owned<rd_kafka_message_t> raw(Lib().rd_kafka_consumer_poll(client_, kPollMs),
                                        Lib().rd_kafka_message_destroy);
    idle_ms = raw == nullptr ? idle_ms + kPollMs : 0;
    if (raw == nullptr || count % kMessagesBetweenChecks == 0) {
      Lib().rd_kafka_poll(client_, 0);
      ARROW_RETURN_NOT_OK(check_wanted_());
    }
    if (idle_ms > patience_.count()) return Unreachable("it sends no message of " + topic.name);
    if (raw == nullptr) continue;
    ARROW_ASSIGN_OR_RAISE(const bool is_wanted, reading.Meet(*raw));
    if (!is_wanted) continue;
    ARROW_ASSIGN_OR_RAISE(
        const bool goes_on,
        take({raw->partition, raw->offset, Lib().rd_kafka_message_timestamp(raw.get(), nullptr),
              BytesOrNull(raw->key, raw->key_len), BytesOrNull(raw->payload, raw->len)}));
    if (!goes_on) return false;
  }
  return true;
}

void Consumer::Report(const std::string& topic, const Offsets& offsets) {
  SendReport(topic, reported_[topic] = offsets);
}

void Consumer::SendReport(const std::string& topic, const Offsets& offsets) {
  const Partitions partitions = NoPartitions();
  for (size_t partition = 0; partition < offsets.size(); ++partition)
    AddPartition(topic, partition, offsets[partition], *partitions);
  const Owned<rd_kafka_AlterConsumerGroupOffsets_t> change(
      Lib().rd_kafka_AlterConsumerGroupOffsets_new(group_.c_str(), partitions.get()),
      Lib().rd_kafka_AlterConsumerGroupOffsets_destroy);
  Send(
      [&](const auto* options, auto* answers) {
        auto* changes = change.get();
        Lib().rd_kafka_AlterConsumerGroupOffsets(client_, &changes, 1, options, answers);
      },
      report_answers_);
  ++open_reports_;
}

void Consumer::FinishReports() {
  const auto deadline = steady_clock::now() + std::min(patience_, milliseconds(5000));
  for (TendReports(); open_reports_ > 0; TendReports()) {
    if (steady_clock::now() > deadline) return WarnOfReports("it does not answer");
    if (!Pause(milliseconds(5)).ok()) return;
  }
}

void Consumer::TendReports() {
  for (; open_reports_ > 0; --open_reports_) {
    const Event answer(Lib().rd_kafka_queue_poll(report_answers_, 0), Lib().rd_kafka_event_destroy);
    if (answer == nullptr) return;
    const rd_kafka_resp_err_t code = FailureOfReport(*answer);
    if (std::ranges::count(kPassingFailuresOfReports, code) > 0) {
      must_report_again_ = true;
    } else if (code != 0) {
      WarnOfReports(Lib().rd_kafka_err2str(code));
    }
  }
  if (!std::exchange(must_report_again_, false)) return;
  for (const auto& [topic, offsets] : reported_) SendReport(topic, offsets);
}

void Consumer::WarnOfReports(std::string_view why) {
  if (std::exchange(has_warned_of_reports_, true)) return;
  Log(LogLevel::kWarning,
      Concat("the consumer group ", Quoted(group_), " has not taken the offsets (", why,
             "), so tools may show too much lag; the setting group.id names another group"));
}

}  // namespace weir::ingest::kafka
