#pragma once

#include <string_view>

// For a command that makes one commit after another, and ends between two when it gets a signal. A
// second signal ends the process at once, which its tables survive as they do a kill.
namespace weir::cli {

void EndInOrderOnSignals();
// As if a signal had come.
void AskForOrderlyEnd();
bool IsOrderlyEndAsked();

// If a signal has come, it prints the message and ends the process by that signal, so that a job
// which was not done does not pass for done.
void DieIfSignalled(std::string_view message);

}  // namespace weir::cli
