// weir-serve, which `weir serve` becomes. It is a program of its own so that no other command has
// to load gRPC. Its one argument is the JSON of cli/commands/serve.cc.

#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink_registry.h>
#include <arpa/inet.h>
#include <malloc.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>
#include <iostream>

#include "base/local_path.h"
#include "base/text.h"
#include "flight/methods/fields.h"
#include "flight/service.h"
#include "memory/budget.h"
#include "monitor/address.h"
#include "monitor/event_log.h"

namespace weir::flight {
namespace {

// gRPC logs through Abseil.
class GrpcLog : public absl::LogSink {
 public:
  static void Start() {
    static auto* const sink = new GrpcLog;  // gRPC's threads outlive main.
    absl::InitializeLog();
    absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
    absl::AddLogSink(sink);
  }

  void Send(const absl::LogEntry& entry) override {
    if (entry.log_severity() >= absl::LogSeverity::kWarning)
      monitor::LogEvent(LogLevel::kWarning, "grpc",
                        {{"message", std::string(entry.text_message())}});
  }
};

bool IsLoopback(const Listener& listener) {
  in_addr address{};
  return listener.host == "[::1]" || (inet_pton(AF_INET, listener.host.c_str(), &address) == 1 &&
                                      ntohl(address.s_addr) >> 24 == 127);
}

Result<std::string> ReadSecret(const std::string& flag, const std::string& path) {
  constexpr std::streamsize kMostBytes = 1 << 20;
  ARROW_ASSIGN_OR_RAISE(const std::string local, At(flag, LocalPath(path)));
  std::ifstream file(local, std::ios::binary);
  std::string text(kMostBytes, '\0');
  file.read(text.data(), kMostBytes);
  if (!file.eof() || file.gcount() == 0)
    return InvalidInput(flag, ": cannot read ", path, ", or it is empty or over 1 MiB");
  text.resize(file.gcount());
  return text;
}

Result<Tokens> LoadTokens(const std::string& path) {
  if (path.empty()) return Tokens();
  ARROW_ASSIGN_OR_RAISE(const std::string text, ReadSecret("--tokens", path));
  return At(path, Tokens::Parse(text));
}

Result<Listener> ChooseListener(const api::Report& given, const Tokens& tokens) {
  ARROW_ASSIGN_OR_RAISE(const auto address,
                        monitor::Address::Parse("--listen", given.at("listen")));
  Listener listener{address.host, address.port};
  if (!IsLoopback(listener) && tokens.empty() && !given.at("allow_anonymous")) {
    return InvalidInput("on ", listener.host,
                        ", anyone who can reach this machine could use the tables; give --tokens "
                        "FILE, or --allow-anonymous");
  }
  if (given.at("tls_cert") != "") {
    ARROW_ASSIGN_OR_RAISE(listener.certificates, ReadSecret("--tls-cert", given.at("tls_cert")));
    ARROW_ASSIGN_OR_RAISE(listener.private_key, ReadSecret("--tls-key", given.at("tls_key")));
  } else if (!IsLoopback(listener) && !tokens.empty() && !given.at("allow_clear_tokens")) {
    return InvalidInput("on ", listener.host,
                        ", tokens and rows would cross the network in the clear; give --tls-cert "
                        "and --tls-key, or --allow-clear-tokens if something else encrypts them");
  }
  return listener;
}

Result<std::unique_ptr<ServerState>> StartState(const api::Report& given) {
  const auto size = [&](const char* name) {
    return given.at(name).is_null() ? std::nullopt : std::optional<int64_t>(given.at(name));
  };
  MemoryBudget& budget = MemoryBudget::OfProcess();
  ARROW_RETURN_NOT_OK(budget.Configure({size("memory"), given.at("spill_dir"), size("spill_limit")},
                                       BudgetScope::kProcess));
  TableOptions options{
      .threads = given.at("threads"), .settings = given.at("settings"), .sync = Sync};
  ARROW_ASSIGN_OR_RAISE(const Limits limits, Limits::Take(options.settings, budget.limit_bytes(),
                                                          Executor(options.threads).threads()));
  budget.SetAside(limits.pool_bytes + limits.scan_bytes);
  ARROW_ASSIGN_OR_RAISE(api::Lake lake, api::Lake::Open(given.at("root"), options));
  return std::make_unique<ServerState>(std::move(lake), limits);
}

// Before any thread is started, so that only WaitForSignal gets them.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  return signals;
}

// Meanwhile, whenever the server has fallen idle, it gives freed memory back to the system.
void WaitForSignal(const sigset_t& signals, const Transport& transport) {
  const timespec interval{.tv_nsec = 500'000'000};
  for (int64_t trimmed = 0; sigtimedwait(&signals, nullptr, &interval) < 0;) {
    if (transport.running_calls() > 0 || ResidentBytes() < trimmed + kMiB) continue;
    MemoryBudget::OfProcess().ReleaseIdle();
    malloc_trim(0);
    trimmed = ResidentBytes();
  }
}

// Each client, open file slice and spill takes one.
void AllowAllOpenFiles() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

Status Serve(const api::Report& given) {
  const sigset_t signals = BlockStopSignals();
  AllowAllOpenFiles();
  monitor::StartEventLog(given.at("quiet"));
  GrpcLog::Start();
  ARROW_ASSIGN_OR_RAISE(Tokens tokens, LoadTokens(given.at("tokens")));
  ARROW_ASSIGN_OR_RAISE(const Listener listener, ChooseListener(given, tokens));
  ARROW_ASSIGN_OR_RAISE(const std::unique_ptr<ServerState> server, StartState(given));
  ARROW_ASSIGN_OR_RAISE(const auto metrics, monitor::MetricsEndpoint::Open(
                                                given.at("metrics_listen"), server->metrics));
  Service service(*server, std::move(tokens), given.at("read_only"));
  ARROW_ASSIGN_OR_RAISE(const auto transport,
                        Transport::Start(listener, server->limits, service.handler()));

  const std::string url = Concat(listener.certificates.empty() ? "grpc://" : "grpc+tls://",
                                 listener.host, ":", transport->port());
  const api::Report started = {{"url", url},
                               {"metrics", api::OrNull(metrics.url)},
                               {"root", server->lake.root()},
                               {"max_message_bytes", server->limits.receiving_bytes()}};
  monitor::LogEvent(LogLevel::kInfo, "started", started);
  if (given.at("json")) {
    std::cout << api::JsonLine(started) << '\n' << std::flush;
  } else if (!given.at("quiet")) {
    std::cout << "Serving at " << url << "; Ctrl-C stops it\n" << std::flush;
  }

  WaitForSignal(signals, *transport);
  monitor::LogEvent(LogLevel::kInfo, "draining", {{"calls", transport->running_calls()}});
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);  // A second one ends the process at once.
  transport->Drain(server->limits.drain_timeout);
  monitor::LogEvent(LogLevel::kInfo, "stopped", {{"peak_memory_bytes", PeakResidentBytes()}});
  return Status::OK();
}

}  // namespace
}  // namespace weir::flight

int main(int argc, char** argv) {
  using weir::ErrorKind;
  weir::SetWording(weir::flight::WordForClient);
  const arrow::Status status = weir::Guarded([&] {
    const auto given =
        weir::api::Report::parse(argc == 2 ? argv[1] : "", nullptr, /*allow_exceptions=*/false);
    return given.is_object() ? weir::flight::Serve(given)
                             : weir::InvalidInput("start the server with `weir serve ROOT`");
  });
  if (status.ok()) return 0;
  std::ignore = weir::Guarded([&] {
    weir::monitor::LogEvent(weir::LogLevel::kWarning, "not_started",
                            {{"message", status.message()}});
    return arrow::Status::OK();
  });
  return weir::Is(ErrorKind::kInvalidInput, status) || weir::Is(ErrorKind::kNotFound, status) ? 2
                                                                                              : 1;
}
