#include "flight/transport/transport.h"

#include <grpc/grpc.h>
#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/health_check_service_interface.h>

#include <condition_variable>
#include <thread>

#include "base/interrupt.h"
#include "base/mutex.h"
#include "base/text.h"
#include "flight/transport/arrivals.h"

namespace weir::flight {
namespace {

struct Outcome {
  grpc::StatusCode code;
  const char* name;
};

Outcome OutcomeOf(const Status& status) {
  if (status.ok()) return {grpc::OK, "ok"};
  if (const auto detail = wire::FlightStatusDetail::UnwrapStatus(status)) {
    using enum wire::FlightStatusCode;
    if (detail->code() == TimedOut) return {grpc::DEADLINE_EXCEEDED, "timed_out"};
    if (detail->code() == Unauthenticated) return {grpc::UNAUTHENTICATED, "unauthenticated"};
    if (detail->code() == Unauthorized) return {grpc::PERMISSION_DENIED, "permission_denied"};
    return {grpc::UNAVAILABLE, "unavailable"};
  }
  if (Is(ErrorKind::kCommitUnknown, status)) return {grpc::UNKNOWN, "unknown"};
  if (status.IsCancelled()) return {grpc::CANCELLED, "cancelled"};
  if (status.IsAlreadyExists()) return {grpc::ALREADY_EXISTS, "already_exists"};
  if (status.IsNotImplemented()) return {grpc::UNIMPLEMENTED, "unimplemented"};
  if (status.IsOutOfMemory()) return {grpc::RESOURCE_EXHAUSTED, "resource_exhausted"};
  switch (KindOf(status)) {
    case ErrorKind::kInvalidInput:
      return {grpc::INVALID_ARGUMENT, "invalid_argument"};
    case ErrorKind::kUnsupported:
      return {grpc::UNIMPLEMENTED, "unimplemented"};
    case ErrorKind::kNotFound:
      return {grpc::NOT_FOUND, "not_found"};
    case ErrorKind::kCorrupt:
      return {grpc::DATA_LOSS, "data_loss"};
    case ErrorKind::kConflict:
      return {grpc::ABORTED, "aborted"};
    case ErrorKind::kHistoryGone:
      return {grpc::FAILED_PRECONDITION, "failed_precondition"};
    default:
      return {grpc::INTERNAL, "internal"};
  }
}

// It lives until gRPC and its thread have both let go of it.
class GrpcCall : public Call, public grpc::ServerGenericBidiReactor {
 public:
  static std::shared_ptr<GrpcCall> Make(grpc::GenericCallbackServerContext& context,
                                        Milliseconds timeout, Arrivals& arrivals) {
    std::shared_ptr<GrpcCall> call(new GrpcCall(context, timeout, arrivals));
    call->self_ = call;
    return call;
  }

  std::string method() const override {
    constexpr std::string_view kService = "/arrow.flight.protocol.FlightService/";
    return context_.method().starts_with(kService) ? context_.method().substr(kService.size()) : "";
  }
  std::string peer() const override { return peer_; }

  std::multimap<std::string, std::string> headers() const override {
    std::multimap<std::string, std::string> all;
    for (const auto& [name, value] : context_.client_metadata())
      all.emplace(std::string(name.begin(), name.end()), std::string(value.begin(), value.end()));
    return all;
  }

  void AddHeader(const std::string& name, const std::string& value) override {
    context_.AddInitialMetadata(name, value);
  }

  Result<std::optional<Received>> Read(const Meanwhile& meanwhile) override {
    const Arrivals::Expectation expected =
        arrivals_.Expect(peer_, [this](Status why) { Refuse(std::move(why)); });
    StartRead(&incoming_);
    ARROW_ASSIGN_OR_RAISE(const bool has_message, Await(kRead, meanwhile));
    // A cancel looks like the end of the stream, but gRPC has marked it by now.
    if (context_.IsCancelled()) return CallCancelled();
    if (!has_message) return std::nullopt;
    ARROW_RETURN_NOT_OK(arrivals_.Arrived(peer_, static_cast<int64_t>(incoming_.Length())));
    const auto slices = std::make_shared<std::vector<grpc::Slice>>();
    if (!incoming_.Dump(slices.get()).ok()) return InvalidInput("a message cannot be read");
    incoming_.Clear();
    Received received{.owner = slices};
    for (const grpc::Slice& slice : *slices) {
      received.pieces.emplace_back(reinterpret_cast<const char*>(slice.begin()), slice.size());
      record.bytes += std::ssize(slice);
    }
    return received;
  }

  Status Write(BufferPtr message, const Meanwhile& meanwhile) override {
    const int64_t bytes = message->size();
    auto* held = new BufferPtr(std::move(message));
    {
      const grpc::Slice slice(
          const_cast<uint8_t*>((*held)->data()), bytes,
          [](void* owner) { delete static_cast<BufferPtr*>(owner); }, held);
      outgoing_ = grpc::ByteBuffer(&slice, 1);
    }
    is_blocked_ = true;
    StartWrite(&outgoing_);
    ARROW_ASSIGN_OR_RAISE(const bool is_written, Await(kWrite, meanwhile));
    is_blocked_ = false;
    outgoing_.Clear();
    if (!is_written) return CallCancelled();
    record.bytes += bytes;
    return Status::OK();
  }

  // The context may be gone afterwards.
  void End(const Status& status, const std::string& message) {
    // Clients refuse trailers of more than 8 KiB, and escaping can triple the text.
    constexpr size_t kMostMessageBytes = 2000;
    const grpc::Status last(OutcomeOf(status).code, Leading(message, kMostMessageBytes));
    // An ordinary status would wait behind the message that the client does not take.
    if (is_blocked_) {
      grpc_call_cancel_with_status(context_.c_call(),
                                   static_cast<grpc_status_code>(last.error_code()),
                                   last.error_message().c_str(), nullptr);
    }
    Finish(last);
  }

 private:
  enum Direction : uint8_t { kRead, kWrite };

  GrpcCall(grpc::GenericCallbackServerContext& context, Milliseconds timeout, Arrivals& arrivals)
      : context_(context), timeout_(timeout), arrivals_(arrivals), peer_(context.peer()) {}

  void OnReadDone(bool ok) override { Tell(kRead, ok); }
  void OnWriteDone(bool ok) override { Tell(kWrite, ok); }
  void OnCancel() override { stop.request_stop(); }
  void OnDone() override { const std::shared_ptr<GrpcCall> last = std::move(self_); }

  void Tell(Direction direction, bool ok) {
    {
      const MutexLock lock(mutex_);
      done_[direction] = ok;
    }
    changed_.notify_all();
  }

  void Refuse(Status why) {
    {
      const MutexLock lock(mutex_);
      refusal_ = std::move(why);
    }
    stop.request_stop();
  }

  // Whether the read or write has succeeded.
  Result<bool> Await(Direction direction, const Meanwhile& meanwhile) {
    constexpr Milliseconds kFirstLook(15);
    const auto start = SteadyClock::now();
    const SteadyClock::duration waited_before = record.waited;
    SteadyClock::duration waited{};
    for (int64_t seen = 0; waited < timeout_;) {
      const SteadyClock::duration pause = !meanwhile            ? timeout_
                                          : waited < kStallTime ? kFirstLook
                                                                : kStallTime;
      MutexLock lock(mutex_);
      changed_.wait_for(lock, stop.get_token(), std::min(pause, timeout_ - waited),
                        [&]() REQUIRES(mutex_) { return done_[direction].has_value(); });
      waited = SteadyClock::now() - start;
      record.waited = waited_before + waited;
      ARROW_RETURN_NOT_OK(refusal_);
      if (const auto ok = std::exchange(done_[direction], std::nullopt)) return *ok;
      if (stop.stop_requested()) return CallCancelled();
      lock.unlock();
      const int64_t before = std::exchange(seen, arrivals_.BytesSeen(peer_));
      if (meanwhile) ARROW_RETURN_NOT_OK(meanwhile(waited, seen == before));
    }
    return GiveUp(direction == kRead ? "sent" : "taken");
  }

  Status GiveUp(const char* verb) {
    if (!stop.request_stop()) return CallCancelled();
    record.has_timed_out = true;
    return wire::MakeFlightError(
        wire::FlightStatusCode::TimedOut,
        Concat("the stream has timed out: the client has ", verb, " no whole message in ",
               timeout_.count(), " ms (arrow.flight.channel.ready_timeout)"));
  }

  grpc::GenericCallbackServerContext& context_;
  const Milliseconds timeout_;
  Arrivals& arrivals_;
  const std::string peer_;
  std::shared_ptr<GrpcCall> self_;
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;
  bool is_blocked_ = false;

  Mutex mutex_;
  std::condition_variable_any changed_;
  std::array<std::optional<bool>, 2> done_ GUARDED_BY(mutex_);  // gRPC's verdict, by Direction.
  Status refusal_ GUARDED_BY(mutex_);
};

void Configure(grpc::ServerBuilder& builder, const Limits& limits) {
  constexpr int kPingMilliseconds = 20'000;
  // A message that gRPC itself refuses, for its size or its compression, can look like the orderly
  // end of an upload. So Arrivals checks sizes, and there is no compression but Arrow's.
  builder.SetMaxReceiveMessageSize(-1);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  // Otherwise a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // An upload that is made to wait then has at most one message's worth in gRPC's buffers.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES,
                             static_cast<int>(limits.message_bytes()));
  // A connection whose client has frozen holds the messages that it was writing until it is closed.
  const auto patience =
      static_cast<int>(std::max<int64_t>(limits.ready_timeout.count(), kPingMilliseconds));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingMilliseconds);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, patience);
  builder.AddChannelArgument("grpc.http2.ping_timeout_ms", patience);
  // The last resort, should Arrivals be too late: gRPC then ends streams of any client.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(limits.pool_bytes + (64 * kMiB)));
}

class GrpcTransport : public Transport, public grpc::CallbackGenericService {
 public:
  GrpcTransport(const Limits& limits, CallHandler handler)
      : timeout_(limits.ready_timeout),
        handler_(std::move(handler)),
        arrivals_(limits.receiving_bytes()) {}

  Status Listen(const Listener& listener, const Limits& limits) {
    std::shared_ptr<grpc::ServerCredentials> credentials = grpc::InsecureServerCredentials();
    if (!listener.certificates.empty()) {
      grpc::SslServerCredentialsOptions tls;
      tls.pem_key_cert_pairs = {{listener.private_key, listener.certificates}};
      credentials = grpc::SslServerCredentials(tls);
    }
    const std::string address = Concat(listener.host, ":", listener.port);
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    Configure(builder, limits);
    builder.AddListeningPort(address, credentials, &port_);
    builder.RegisterCallbackGenericService(this);
    server_ = builder.BuildAndStart();
    if (server_ != nullptr) return Status::OK();
    return Status::IOError(
        "cannot listen on ", address, "; check that it is free and of this machine",
        listener.certificates.empty() ? "" : ", and that the key fits the certificate");
  }

  int port() const override { return port_; }
  int running_calls() const override { return running_; }

  void Drain(Milliseconds time) override {
    const auto deadline = std::chrono::system_clock::now() + time;
    server_->GetHealthCheckService()->Shutdown();
    const std::jthread stopper([&](const std::stop_token& is_drained) {
      constexpr Milliseconds kTimeToTellClients(1000);
      Mutex unused;
      MutexLock lock(unused);
      std::condition_variable_any never;
      never.wait_until(lock, is_drained, deadline, [] { return false; });
      // Retries against S3 and waits for Hive know only of the process's stop.
      RequestStop();
      never.wait_for(lock, is_drained, kTimeToTellClients, [] { return false; });
      // gRPC closes no connection in the middle of a write, which a frozen client never lets end.
      if (!is_drained.stop_requested()) CutConnections(port_);
    });
    server_->Shutdown(deadline);
    while (running_ > 0) std::this_thread::sleep_for(Milliseconds(5));
  }

 private:
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    const std::shared_ptr<GrpcCall> call = GrpcCall::Make(*context, timeout_, arrivals_);
    const auto start = SteadyClock::now();
    ++running_;
    const Status started = Guarded([&] {
      ARROW_RETURN_NOT_OK(handler_.admit(*call));
      std::thread([this, call, start] {
        End(*call, Guarded([&] { return handler_.serve(*call); }), start);
      }).detach();
      return Status::OK();
    });
    if (!started.ok()) End(*call, started, start);
    return call.get();
  }

  void End(GrpcCall& call, const Status& status, SteadyClock::time_point start) {
    const std::chrono::duration<double> elapsed = SteadyClock::now() - start;
    handler_.record(call, status, OutcomeOf(status).name, elapsed.count());
    call.End(status, handler_.explain(status));
    --running_;
  }

  const Milliseconds timeout_;
  const CallHandler handler_;
  Arrivals arrivals_;
  int port_ = 0;
  std::atomic<int> running_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

Result<std::unique_ptr<Transport>> Transport::Start(const Listener& listener, const Limits& limits,
                                                    CallHandler handler) {
  auto transport = std::make_unique<GrpcTransport>(limits, std::move(handler));
  ARROW_RETURN_NOT_OK(transport->Listen(listener, limits));
  return transport;
}

}  // namespace weir::flight
