#include "cli/output/orderly_end.h"

#include <atomic>
#include <csignal>
#include <tuple>

#include "cli/output/terminal.h"

namespace weir::cli {
namespace {

std::atomic<bool> is_end_asked = false;
std::atomic<int> signal_to_end = 0;

void OnSignalToEnd(int signal) {
  signal_to_end = signal;
  is_end_asked = true;
  std::ignore = std::signal(signal, SIG_DFL);
}

}  // namespace

void EndInOrderOnSignals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, OnSignalToEnd) == SIG_IGN && signal == SIGHUP)
      std::ignore = std::signal(signal, SIG_IGN);
  }
}

void AskForOrderlyEnd() { is_end_asked = true; }

bool IsOrderlyEndAsked() { return is_end_asked; }

void DieIfSignalled(std::string_view message) {
  if (signal_to_end == 0) return;
  PrintMessage(message);
  std::ignore = std::raise(signal_to_end);
}

}  // namespace weir::cli
