#include "ingest/kafka/ingest_topics.h"

#include "base/interrupt.h"
#include "base/log.h"
#include "base/text.h"
#include "ingest/kafka/topic_feed.h"
#include "state/settings.h"

namespace weir::ingest::kafka {
namespace {

// The topics take turns, a commit each, so only one batch is held however many there are.
class TopicsIngestion {
 public:
  TopicsIngestion(const engine::Engine& table, Address address, const IngestOptions& options,
                  Settings::Registry registry)
      : table_(table),
        address_(std::move(address)),
        options_(options),
        registry_(std::move(registry)) {}

  Status Run(const Settings& settings) {
    if (!address_.names_one_topic()) ARROW_RETURN_NOT_OK(CheckRoot());
    // Until it has looked, it cannot say that nothing is waiting.
    if (options_.on_backlog && !options_.follow) options_.on_backlog({.bytes = 1});
    Status status = Consumer::Open(address_, settings, "weir-" + table_.default_name(),
                                   *table_.context().budget, [this] { return CheckWanted(); })
                        .Value(&consumer_);
    if (status.ok()) status = Follow();
    if (consumer_ != nullptr) consumer_->FinishReports();
    if (!status.IsCancelled() || !is_stopped_) ARROW_RETURN_NOT_OK(status);
    for (const auto& [name, feed] : feeds_) {
      if (!options_.follow) ARROW_RETURN_NOT_OK(feed->catching_up());
    }
    return Status::OK();
  }

 private:
  using Steady = std::chrono::steady_clock;

  Status CheckRoot() const {
    ARROW_ASSIGN_OR_RAISE(const auto config, state::LoadConfig(table_.context()));
    if (config) {
      return InvalidInput(
          table_.context().storage->Describe(""), " is a table, and several topics ",
          "need a folder, which gets a table for each; name one topic, or a new folder");
    }
    if (options_.write.sync_to.name.empty()) return Status::OK();
    return InvalidInput(
        "each topic's table has a name of its own in the catalog; leave the name out");
  }

  Status CheckWanted() {
    ARROW_RETURN_NOT_OK(table_.context().executor->CheckWanted());
    is_stopped_ |= options_.should_stop && options_.should_stop();
    return is_stopped_ ? Status::Cancelled("the ingest was stopped") : Status::OK();
  }

  // The tables share the root's threads.
  Result<engine::Engine> TableOf(const std::string& topic) const {
    if (address_.names_one_topic()) return table_;
    if (topic.starts_with('.'))
      return InvalidInput("its table would be hidden; ingest that topic on its own");
    ARROW_ASSIGN_OR_RAISE(const TableOptions options, table_.spark_job().OptionsFor(std::nullopt));
    Context context = table_.context();
    ARROW_ASSIGN_OR_RAISE(context.storage, Location(context.storage->Describe(topic))
                                               .Open(engine::SetupForTables(
                                                   context.pool(), options.storage_options)));
    std::string name = topic;
    std::ranges::replace_if(name, [](char c) { return c == '.' || c == '-'; }, '_');
    return engine::Engine::Open(std::move(context), name, options);
  }

  // With several topics, a failure must say which one it is about.
  Status Of(const std::string& topic, const Status& status) const {
    const bool says_which = address_.names_one_topic() || status.IsCancelled() ||
                            status.message().find(topic) != std::string::npos;
    return says_which ? status : At("topic " + topic, status);
  }

  Status AddFeed(const std::string& topic) {
    if (feeds_.contains(topic)) return Status::OK();
    ARROW_ASSIGN_OR_RAISE(engine::Engine table, TableOf(topic));
    auto feed = std::make_unique<TopicFeed>(std::move(table), topic, options_, *consumer_,
                                            registry_, [this] { ReportBacklog(); });
    ARROW_RETURN_NOT_OK(feed->Open());
    if (options_.follow && !feed->catching_up().ok())
      Log(LogLevel::kWarning, feed->catching_up().message());
    feeds_[topic] = std::move(feed);
    return Status::OK();
  }

  Status FindTopics() {
    constexpr std::chrono::seconds kBetweenListings(5);
    if (Steady::now() < next_listing_) return Status::OK();
    std::vector<std::string> names = address_.topics;
    if (address_.has_pattern()) {
      ARROW_ASSIGN_OR_RAISE(const std::vector<std::string> all, consumer_->ListTopics());
      std::erase_if(names, [&](const std::string& name) { return !address_.Matches(name); });
      std::ranges::copy_if(all, std::back_inserter(names),
                           std::bind_front(&Address::Matches, &address_));
    }
    if (names.empty() && !options_.follow)
      return InvalidInput("no topic at ", address_.brokers, " matches ",
                          Join(address_.topics, ","));
    if (names.empty() && next_listing_ == Steady::time_point())
      Log(LogLevel::kWarning, "no topic matches yet");
    for (const std::string& name : names) ARROW_RETURN_NOT_OK(Of(name, AddFeed(name)));
    next_listing_ = options_.follow ? Steady::now() + kBetweenListings : Steady::time_point::max();
    return Status::OK();
  }

  // Without `follow`, a topic keeps the end that it had at first, unless that is in doubt.
  Status Look(bool at_all) {
    ARROW_RETURN_NOT_OK(FindTopics());
    std::vector<std::string> names;
    for (const auto& [name, feed] : feeds_) {
      if (at_all || feed->needs_look()) names.push_back(name);
    }
    ARROW_ASSIGN_OR_RAISE(const std::vector<Topic> topics, consumer_->Survey(names));
    for (const std::string& name : names) {
      const auto found = std::ranges::find(topics, name, &Topic::name);
      if (found == topics.end() && std::ranges::count(address_.topics, name) > 0) {
        return InvalidInput("there is no topic ", name, " at ", address_.brokers,
                            DidYouMean(name, consumer_->ListTopics().ValueOr(names)));
      }
      ARROW_RETURN_NOT_OK(
          feeds_[name]->Meet(found == topics.end() ? std::nullopt : std::optional(*found)));
    }
    ReportBacklog();
    return Status::OK();
  }

  void ReportBacklog() const {
    if (!options_.on_backlog) return;
    IngestBacklog all;
    for (const auto& [name, feed] : feeds_) {
      const IngestBacklog own = feed->backlog();
      all.bytes += own.bytes;
      all.messages += own.messages;
      if (own.oldest) all.oldest = std::min(*own.oldest, all.oldest.value_or(*own.oldest));
    }
    options_.on_backlog(all);
  }

  // Returns whether any topic was due.
  Result<bool> TakeTurns(bool looks_at_all) {
    ARROW_RETURN_NOT_OK(Look(looks_at_all));
    bool was_due = false;
    for (const auto& [name, feed] : feeds_) {
      if (!feed->is_due()) continue;
      was_due = true;
      ARROW_RETURN_NOT_OK(CheckWanted());
      ARROW_RETURN_NOT_OK(Of(name, feed->CommitSome()));
      outage_since_.reset();
    }
    return was_due;
  }

  Status Follow() {
    using std::chrono::milliseconds;
    const milliseconds between_looks =
        std::clamp(options_.commit_interval / 4, milliseconds(10), milliseconds(500));
    for (bool is_in_doubt = false; true;) {
      ARROW_RETURN_NOT_OK(CheckWanted());
      const Result<bool> was_due = TakeTurns(options_.follow || is_in_doubt);
      is_in_doubt = IsOutage(was_due.status());
      if (is_in_doubt) {
        ARROW_RETURN_NOT_OK(Endure(was_due.status()));
        continue;
      }
      ARROW_RETURN_NOT_OK(was_due);
      outage_since_.reset();
      if (*was_due) continue;
      if (!options_.follow) return Status::OK();
      ARROW_RETURN_NOT_OK(Pause(between_looks));
    }
  }

  Status Endure(const Status& outage) {
    const Steady::time_point now = Steady::now();
    if (!outage_since_) Log(LogLevel::kWarning, outage.message() + "; trying again");
    outage_since_ = outage_since_.value_or(now);
    if (!options_.follow && now - *outage_since_ > consumer_->patience()) return outage;
    return Pause(std::chrono::milliseconds(250));
  }

  const engine::Engine& table_;
  const Address address_;
  const IngestOptions& options_;
  Registry registry_;
  std::unique_ptr<Consumer> consumer_;
  std::map<std::string, std::unique_ptr<TopicFeed>> feeds_;
  Steady::time_point next_listing_;
  std::optional<Steady::time_point> outage_since_;
  bool is_stopped_ = false;
};

}  // namespace

Status IngestTopics(const engine::Engine& table, const std::string& source,
                    const IngestOptions& options) {
  ARROW_ASSIGN_OR_RAISE(Address address, Address::Parse(source));
  ARROW_ASSIGN_OR_RAISE(const Settings settings, Settings::Of(options.kafka));
  if (!IsUtf8(options.checkpoint)) return InvalidInput(Option("checkpoint"), " is not UTF-8");
  if (options.input.format != InputFormat::kDetect &&
      options.input.format != InputFormat::kJsonLines && options.input.format != InputFormat::kAvro)
    return InvalidInput("the values of messages are JSON or Avro; leave out ",
                        Option("input_format"));
  if (!options.input.encoding.empty())
    return InvalidInput("JSON in messages is UTF-8; leave out ", Option("encoding"));
  return TopicsIngestion(table, std::move(address), options, settings.registry).Run(settings);
}

}  // namespace weir::ingest::kafka
