#include "cli/arguments.h"

#include <fstream>
#include <iostream>
#include <regex>

#include "base/local_path.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/output/terminal.h"
#include "cli/syntax/command_line.h"
#include "config/catalog_address.h"
#include "weir/statement.h"

namespace weir::cli {
namespace {

bool MayShowPassword(std::string_view text) {
  return ToLower(text).find("password") != std::string::npos ||
         text.find("--pass") != std::string::npos;
}

void AddSetting(const std::string& origin, std::string_view text, TableOptions& options) {
  const size_t equals = text.find('=');
  if (MayShowPassword(text.substr(0, equals))) throw CLI::ValidationError(origin, "password");
  if (equals == std::string_view::npos) {
    throw CLI::ValidationError(origin, Quoted(text) + " is not of the form KEY=VALUE");
  }
  options.settings[std::string(Trim(text.substr(0, equals)))] = Trim(text.substr(equals + 1));
}

void ReadConfigFile(const std::string& path, TableOptions& options) {
  if (path.empty()) return;
  std::ifstream file(LocalPath(path).ValueOr(path));
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    const std::string origin = Concat(path, ", line ", ++number);
    if (!Trim(line).empty() && Trim(line)[0] != '#') AddSetting(origin, line, options);
  }
  if (!file.eof()) throw CLI::ValidationError("--config", "cannot read " + path);
}

// There, --set and --config store too.
void TakeChangedSettings(CommandLine& line) {
  Invocation& call = line.call;
  for (const std::string& setting : line.assignments) AddSetting("config", setting, call.options);
  for (const auto& [key, value] : std::exchange(call.options.settings, {}))
    call.changed_settings[key] = value;
  for (const std::string& key : line.unset) call.changed_settings[key] = std::nullopt;
}

void TellStatement(CommandLine& line) {
  Invocation& call = line.call;
  if (IsStatement(call.sql)) {
    call.command = Command::kStatement;
    if (call.output_path.empty() && call.format == OutputFormat::kAuto) return;
    throw CLI::ValidationError("a statement gives no rows; leave out -o and --format");
  }
  for (const CLI::Option* flag : line.statement_flags) {
    if (flag->count() > 0)
      throw CLI::ValidationError(flag->get_name(),
                                 "it is for a statement, and this SQL only reads");
  }
}

// Applies what one flag alone cannot decide.
Invocation Assemble(CommandLine& line) {
  Invocation& call = line.call;
  ReadConfigFile(line.config_path, call.options);
  for (const std::string& setting : line.settings) AddSetting("--set", setting, call.options);
  if (call.command == Command::kConfig) TakeChangedSettings(line);
  if (call.command == Command::kDelete && call.inputs.empty() == call.read.where.empty()) {
    throw CLI::ValidationError("give either INPUT or --where");
  }
  if (call.command == Command::kOverwrite &&
      (line.app.get_subcommand("overwrite")->count("--scope") > 0) == !call.read.where.empty())
    throw CLI::ValidationError("say what to replace, with either --scope or --where");
  if (call.command == Command::kQuery) TellStatement(line);
  call.options.sync = Sync;
  return std::move(call);
}

// An address in the wrong place would be shown with its password, and perhaps cut short.
std::string WithoutDatabaseAddress(const std::string& message) {
  return std::regex_replace(message, std::regex(R"((postgres(ql)?://)[^'\s]*)"), "$1...");
}

// `cause` is what it was made from, which may show more.
int RefuseUsage(const std::string& message, std::string_view cause = "") {
  const bool is_secret = MayShowPassword(message) || MayShowPassword(cause);
  PrintMessage(is_secret ? MisplacedPassword().message() : WithoutDatabaseAddress(message));
  return kExitBadUsage;
}

}  // namespace

std::variant<Invocation, int> ParseArguments(int argc, char** argv) {
  CommandLine line;
  line.app.set_version_flag("--version", Concat("weir ", ReleaseVersion()));
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty()) {
    std::cerr << line.app.help();
    return kExitBadUsage;
  }
  if (words[0] == "help" && (words.size() == 1 || !words[1].starts_with('-'))) {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (const std::string mistake = MistakeInCommand(line.app, words); !mistake.empty())
    return RefuseUsage(mistake);
  try {
    line.app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    if (line.shell.empty()) return Assemble(line);
    std::cout << CompletionScript(line.app, line.shell);
    return 0;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return line.app.exit(error);
    return RefuseUsage(ExplainError(line.app, error), error.what());
  }
}

}  // namespace weir::cli
