#include "mirror/postgres/receiver.h"

namespace weir::mirror {
namespace {

using std::chrono::steady_clock;

TimePoint TimeOfServer(int64_t microseconds) {
  constexpr std::chrono::sys_days kEpoch = std::chrono::year(2000) / 1 / 1;
  return kEpoch + std::chrono::milliseconds(microseconds / 1000);
}

}  // namespace

Result<std::unique_ptr<Receiver>> Receiver::Start(Database& database, Connection replication,
                                                  const std::string& slot,
                                                  const std::string& publication, Lsn from,
                                                  int64_t enough_bytes) {
  const Status started =
      replication.StartCopy(Concat("START_REPLICATION SLOT ", slot, " LOGICAL ", LsnToText(from),
                                   " (proto_version '1', publication_names '", publication, "')"));
  if (replication.error_code() == "55006")
    return Conflict(started.message(), "; another mirror of these tables is running");
  ARROW_RETURN_NOT_OK(started);
  return std::make_unique<Receiver>(database, std::move(replication), from, enough_bytes);
}

Receiver::Receiver(Database& database, Connection replication, Lsn from, int64_t enough_bytes)
    : database_(database),
      enough_bytes_(enough_bytes),
      connection_(std::move(replication)),
      open_{.position = from},
      thread_([this](const std::stop_token& closing) {
        const Status status = Guarded([&] { return Stream(closing); });
        if (confirmed_ != reported_) std::ignore = Report(/*is_asked=*/false);
        const MutexLock lock(mutex_);
        failure_ = status;
        changed_.notify_all();
      }) {}

// A server that shuts down waits until all that it has sent is flushed, or else written if nothing
// is said of flushing. So when it asks, the answer says nothing of that.
Status Receiver::Report(bool is_asked) {
  MutexLock lock(mutex_);
  const Lsn received = open_.position;
  lock.unlock();
  if (!is_asked) {
    reported_ = confirmed_;
    reported_at_ = steady_clock::now();
  }
  const Lsn flushed = is_asked ? 0 : reported_;
  std::string message = "r";
  for (const Lsn value : {received, flushed, flushed, Lsn{0}}) AppendBigEndian(value, message);
  return connection_.Send(message + '\0');
}

Status Receiver::Stream(const std::stop_token& closing) {
  constexpr std::chrono::seconds kReportInterval(1);
  constexpr size_t kDataHeaderBytes = 24;
  while (!closing.stop_requested()) {
    if (confirmed_ != reported_ || steady_clock::now() - reported_at_ > kReportInterval)
      ARROW_RETURN_NOT_OK(Report(/*is_asked=*/false));
    MutexLock lock(mutex_);
    if (transaction_ == 0 && open_.bytes >= enough_bytes_) {
      changed_.wait_for(lock, std::chrono::milliseconds(50));
      continue;
    }
    lock.unlock();
    ARROW_ASSIGN_OR_RAISE(const Connection::Message next,
                          connection_.Receive(MostMessageBytes(budget_)));
    if (next.is_end) {
      database_.was_lost = true;
      return Status::IOError("PostgreSQL has ended the stream of changes");
    }
    if (next.bytes.empty()) continue;
    WireReader message(next.bytes);
    bool is_asked = false;
    lock.lock();
    if (message.Letter() == 'w') {
      message.Bytes(kDataHeaderBytes);
      ARROW_RETURN_NOT_OK(Handle(message.rest()));
    } else {
      const auto sent = message.Number<Lsn>();
      if (transaction_ == 0) open_.position = std::max(open_.position, sent);
      is_asked = message.rest().ends_with('\1');
    }
    if (transaction_ == 0 && std::exchange(is_cut_wanted_, false)) cut_ = Cut();
    if (transaction_ == 0 && (cut_ || (is_enough_ && is_enough_({open_.bytes, open_.position}))))
      changed_.notify_all();
    lock.unlock();
    if (is_asked) ARROW_RETURN_NOT_OK(Report(/*is_asked=*/true));
  }
  return Status::Cancelled("the stream of changes is closed");
}

ChangeLog& Receiver::LogOf(Oid table) {
  return open_.tables.try_emplace(table, budget_).first->second;
}

Status Receiver::Handle(std::string_view message) {
  WireReader reader(message);
  switch (reader.Letter()) {
    case 'B':
      transaction_ = reader.Number<Lsn>();
      break;
    case 'C':
      reader.Bytes(1 + sizeof(Lsn));
      open_.position = std::max(open_.position, reader.Number<Lsn>());
      open_.last_commit_time = TimeOfServer(reader.Number<int64_t>());
      transaction_ = 0;
      break;
    case 'R':
      announced_.push_back(reader.Number<Oid>());
      relations_[announced_.back()] = message;
      described_.erase(announced_.back());
      break;
    case 'T':
      reader.Bytes(sizeof(int32_t) + 1);
      while (!reader.rest().empty()) {
        const Oid table = reader.Number<Oid>();
        LogOf(table).Truncate(transaction_);
        described_.erase(table);
      }
      announced_.clear();
      open_.bytes += std::ssize(message);
      break;
    case 'I':
    case 'U':
    case 'D':
      return AddChange(message);
    default:
      break;
  }
  return Status::OK();
}

// Before the first change of a partition, the server describes both the table and the partition.
Status Receiver::AddChange(std::string_view message) {
  const Oid table = WireReader(message.substr(1)).Number<Oid>();
  ChangeLog& log = LogOf(table);
  if (described_.insert(table).second)
    ARROW_RETURN_NOT_OK(log.Add(transaction_, relations_[table]));
  for (const Oid other : announced_) {
    if (other != table) ARROW_RETURN_NOT_OK(log.Add(transaction_, relations_[other]));
  }
  announced_.clear();
  if (message[0] == 'U' && log.last_with_unchanged != transaction_) {
    row_.Parse(message);
    if (row_.has_unchanged()) log.last_with_unchanged = transaction_;
  }
  open_.bytes += std::ssize(message);
  return log.Add(transaction_, message);
}

Received Receiver::Cut() {
  described_.clear();
  changed_.notify_all();
  return std::exchange(open_,
                       {.position = open_.position, .last_commit_time = open_.last_commit_time});
}

Result<Receiver::Progress> Receiver::Wait(std::chrono::milliseconds time,
                                          const std::function<bool(const Progress&)>& is_enough) {
  MutexLock lock(mutex_);
  const auto progress = [&]() REQUIRES(mutex_) {
    return Progress{open_.bytes + (cut_ ? cut_->bytes : 0), open_.position};
  };
  is_enough_ = is_enough;
  changed_.wait_for(lock, time,
                    [&]() REQUIRES(mutex_) { return !failure_.ok() || is_enough(progress()); });
  is_enough_ = nullptr;
  ARROW_RETURN_NOT_OK(failure_);
  return progress();
}

Result<std::optional<Received>> Receiver::Take(std::chrono::milliseconds time) {
  MutexLock lock(mutex_);
  ARROW_RETURN_NOT_OK(failure_);
  if (!cut_ && transaction_ == 0) return Cut();
  is_cut_wanted_ = !cut_;
  changed_.wait_for(lock, time, [&]() REQUIRES(mutex_) { return cut_ || !failure_.ok(); });
  return std::exchange(cut_, std::nullopt);
}

}  // namespace weir::mirror
