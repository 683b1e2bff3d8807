#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "api/fields.h"
#include "cli/arguments.h"

namespace weir::cli {

// The one definition of commands and flags, from which parsing, help, suggestions and completion
// all follow. What cannot be taken throws CLI::ValidationError.

class CommandLine {
 public:
  CommandLine();
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;

  // With its table, and the flags of its fields.
  CLI::App& AddCommand(const std::string& name, Command command, const std::string& help,
                       CLI::App* parent = nullptr);
  // A word that only leads to commands, such as `view`.
  CLI::App* AddGroup(const std::string& name, const std::string& help);

  CLI::App app{"Weir reads and writes Apache Hudi tables.", "weir"};

  // Parsing fills these in.
  Invocation call;
  const std::vector<api::Field> fields = api::FieldsOf(call);
  std::vector<std::string> settings;
  std::vector<std::string> assignments;  // Of `config`.
  std::vector<std::string> unset;
  std::vector<const CLI::Option*> statement_flags;  // Those of `query` that are not for a SELECT.
  std::string config_path;
  std::string shell;  // Of `completion`.
};

void DefineCommands(CommandLine& line);

// Kinds of flags.

CLI::Option* AddWord(CLI::App& command, const std::string& flag,
                     const std::vector<std::string>& words,
                     const std::function<void(const std::string&)>& store, const std::string& help);
// Those given to AddWord. Empty for any other flag.
std::vector<std::string> WordsOf(const CLI::Option& option);

// An empty value is most likely an unset shell variable, and must not pass for no condition.
CLI::Option* AddText(CLI::App& command, const std::string& flag, const std::string& kind,
                     std::string& target, const std::string& help);

// The text itself, or for @FILE what that holds.
std::string TextOrFile(const std::string& text);

// Such as "weir view create".
std::string FullName(const CLI::App& command);

// Those that may follow it.
std::vector<const CLI::App*> CommandsAfter(const CLI::App& command);

// Such as "-o" and "--output". A positional argument has none.
std::vector<std::string> SpellingsOf(const CLI::Option& option);

// Messages for a command line that cannot be taken.

// Empty if `words` start with a command, or ask for help or the version.
std::string MistakeInCommand(const CLI::App& app, const std::vector<std::string>& words);

// `app` is as its parse left it.
std::string ExplainError(const CLI::App& app, const CLI::ParseError& error);

// For bash, zsh or fish. It completes the commands, flags and choices of `app`, and paths.
std::string CompletionScript(const CLI::App& app, const std::string& shell);

// What the help of a command, such as "weir view create", ends with.
std::string ExamplesOf(const std::string& command);

}  // namespace weir::cli
