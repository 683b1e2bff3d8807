#include "base/errors.h"

#include "base/text.h"
#include "cli/syntax/command_line.h"

namespace weir::cli {
namespace {

// A slip, or else the start of just one name, as --partition is of --partition-by.
std::string HintFor(const std::string& typed, const std::vector<std::string>& known) {
  std::vector<std::string> longer = known;
  std::erase_if(longer, [&](const std::string& name) { return !name.starts_with(typed); });
  return longer.size() == 1 ? DidYouMean(longer[0], longer) : DidYouMean(typed, known);
}

std::string SeeHelpOf(const CLI::App& command) {
  return "; see `" + FullName(command) + " --help`";
}

std::string WithoutValue(const std::string& flag) { return flag.substr(0, flag.find('=')); }

// Empty if there is none.
std::string UnknownFlag(const CLI::App& command) {
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options())
    std::ranges::move(SpellingsOf(*option), std::back_inserter(known));
  for (const std::string& word : command.remaining()) {
    if (word == "--") break;
    if (word.size() < 2 || word[0] != '-') continue;
    const std::string flag = WithoutValue(word);
    return Concat("there is no flag ", Quoted(flag), " here", HintFor(flag, known));
  }
  return "";
}

}  // namespace

std::string MistakeInCommand(const CLI::App& app, const std::vector<std::string>& words) {
  const CLI::App* command = &app;
  for (size_t at = 0; !CommandsAfter(*command).empty(); ++at) {
    const std::vector<const CLI::App*> commands = CommandsAfter(*command);
    std::vector<std::string> names(commands.size());
    std::ranges::transform(commands, names.begin(), &CLI::App::get_name);
    const std::string wanted = command == &app ? "start with a command"
                                               : Concat("follow ", command->get_name(),
                                                        " with one of ", Join(names, ", "));
    if (at == words.size()) return wanted + SeeHelpOf(*command);
    const std::string& word = words[at];
    if (word.starts_with('-') && command->get_option_no_throw(word) != nullptr) return "";
    const auto found = std::ranges::find(names, word);
    if (found == names.end()) {
      return Concat(wanted, "; ", Quoted(WithoutValue(word)), " is not one", HintFor(word, names),
                    SeeHelpOf(*command));
    }
    command = commands[found - names.begin()];
  }
  return "";
}

// A mistyped flag comes first, since it is often why another seems to be missing.
std::string ExplainError(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands()[0];
  const std::string unknown = UnknownFlag(*command);
  return (unknown.empty() ? error.what() : unknown) + SeeHelpOf(*command);
}

}  // namespace weir::cli
