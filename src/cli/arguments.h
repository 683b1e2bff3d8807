#pragma once

#include <string>
#include <variant>
#include <vector>

#include "api/commands.h"

namespace weir::cli {

using api::Command;

enum class OutputFormat : uint8_t { kAuto, kTable, kCsv, kJsonLines, kParquet, kArrow };

struct ServeFlags {
  std::string listen = "127.0.0.1:8815";
  std::string tokens;
  std::string tls_cert;
  std::string tls_key;
  bool allows_anonymous = false;
  bool allows_clear_tokens = false;
  bool is_read_only = false;
};

struct Invocation : api::Request {
  Command command = Command::kInfo;
  std::string table;
  bool json = false;
  bool quiet = false;
  bool yes = false;
  bool profile = false;
  std::string metrics_listen;

  std::vector<std::string> inputs;
  ServeFlags serve;

  std::string database;  // Of a mirror. It may hold a password.
  Command mirror_command = Command::kMirror;

  std::string sql;
  std::map<std::string, std::string> tables;
  bool follows = false;
  std::chrono::milliseconds follow_pause{5000};
  std::map<std::string, std::optional<std::string>> changed_settings;

  OutputFormat format = OutputFormat::kAuto;
  std::string output_path;  // Empty for standard output.
};

// What to do; or the exit code, if help, a completion script or a usage error has been printed.
std::variant<Invocation, int> ParseArguments(int argc, char** argv);

}  // namespace weir::cli
