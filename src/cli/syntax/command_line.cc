#include "cli/syntax/command_line.h"

#include <fstream>

#include "base/errors.h"
#include "base/local_path.h"
#include "base/text.h"

namespace weir::cli {
namespace {

constexpr api::Commands kProfiled = [] {
  using enum Command;
  return api::CommandsOf(kUpsert, kAppend, kOverwrite, kDelete, kRevert, kIngest, kMirror, kRead,
                         kChanges, kQuery, kCheck, kCreateView, kRefreshView, kCompact, kClean,
                         kArchive, kCluster, kPurge, kRestore, kAlter, kPublish);
}();

CLI::Option* AddFlagOf(CLI::App& command, const api::Field& field) {
  const std::string flag = field.flag();
  const std::string help(field.help);
  const auto take = [&field, flag](const api::Report& value) {
    const Status status = field.Take(value, flag);
    if (!status.ok()) throw CLI::ValidationError(status.message());
  };
  if (field.kind == api::Field::Kind::kSwitch)
    return command.add_flag_function(flag, [take](int64_t times) { take(times > 0); }, help);
  if (field.kind == api::Field::Kind::kTexts) {
    return command
        .add_option_function<std::vector<std::string>>(flag, take, help + "; may be repeated")
        ->allow_extra_args(false)
        ->type_name(field.value_name);
  }
  const auto take_text = [&field, take](const std::string& text) {
    take(field.may_be_file ? TextOrFile(text) : text);
  };
  return command
      .add_option_function<std::string>(flag, take_text,
                                        field.may_be_file ? help + ", or @FILE" : help)
      ->type_name(field.value_name);
}

void AddExamples(CLI::App& command) {
  command.footer(ExamplesOf(FullName(command)));
  for (CLI::App* inner : command.get_subcommands({})) AddExamples(*inner);
}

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

CommandLine::CommandLine() {
  call.counting = RowCounting::kIfCheap;
  app.require_subcommand(1);
  app.get_formatter()->enable_footer_formatting(false);
  DefineCommands(*this);
  AddWord(
      *app.add_subcommand("completion", "Print a script that completes commands and flags"),
      "SHELL", {"bash", "fish", "zsh"}, [this](const std::string& word) { shell = word; },
      "The shell that is to run it")
      ->required();
  app.add_subcommand("help", "Show a command's flags and examples")
      ->add_option("COMMAND", "Such as upsert, or view create")
      ->type_name("");
  AddExamples(app);
}

CLI::App& CommandLine::AddCommand(const std::string& name, Command command, const std::string& help,
                                  CLI::App* parent) {
  CLI::App& added = *(parent != nullptr ? parent : &app)->add_subcommand(name, help);
  added.callback([this, command] { call.command = command; });
  if (command == Command::kMirror) {
    AddText(added, "SOURCE", "", call.database,
            "The database, as postgresql://USER@HOST:PORT/DATABASE")
        ->required();
  }
  if (command != Command::kQuery) {
    const bool is_view = command >= Command::kCreateView && command <= Command::kDropView;
    added
        .add_option(command == Command::kServe || command == Command::kMirror ? "ROOT"
                    : is_view                                                 ? "VIEW"
                                                                              : "TABLE",
                    call.table, "A local folder, or s3://BUCKET/FOLDER")
        ->required()
        ->type_name("");
  }
  for (const api::Field& field : fields) {
    const bool is_own = field.IsFor(api::CommandsOf(command), api::kCommandLine);
    const bool is_of_statement =
        !is_own && command == Command::kQuery &&
        field.IsFor(api::CommandsOf(Command::kStatement), api::kCommandLine);
    if (!is_own && !is_of_statement) continue;
    CLI::Option* flag = AddFlagOf(added, field);
    if (is_of_statement) statement_flags.push_back(flag->group("FOR A STATEMENT"));
    if (!field.heading.empty()) flag->group(std::string(field.heading));
  }
  const std::string group = "GENERAL";
  added
      .add_option("--set", settings,
                  "A hoodie.* option (docs/reference/options.md); may be repeated")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->group(group);
  added.add_option("--config", config_path, "A file of KEY=VALUE lines; --set overrides it")
      ->type_name("FILE")
      ->group(group);
  if ((api::CommandsOf(command) & kProfiled) != 0) {
    added.add_flag("--profile", call.profile, "Print the time, requests and bytes of each stage")
        ->group(group);
  }
  added.add_flag("--json", call.json, "Report as JSON")->group(group);
  added.add_flag("-q,--quiet", call.quiet, "Leave out the one-line report and remarks")
      ->group(group);
  return added;
}

CLI::App* CommandLine::AddGroup(const std::string& name, const std::string& help) {
  return app.add_subcommand(name, help)->require_subcommand(1);
}

CLI::Option* AddWord(CLI::App& command, const std::string& flag,
                     const std::vector<std::string>& words,
                     const std::function<void(const std::string&)>& store,
                     const std::string& help) {
  const auto take = [flag, words, store](const std::string& word) {
    if (std::ranges::count(words, word) > 0) return store(word);
    throw CLI::ValidationError(
        flag, Concat(Quoted(word), " is not one of ", Join(words, ", "), DidYouMean(word, words)));
  };
  return command.add_option_function<std::string>(flag, take, help)->type_name(Join(words, "|"));
}

// As in the help, a name in capitals stands for any value, and one without for itself.
std::vector<std::string> WordsOf(const CLI::Option& option) {
  const std::string kind = option.get_type_name();
  return kind == ToLower(kind) ? Split(kind, '|') : std::vector<std::string>();
}

CLI::Option* AddText(CLI::App& command, const std::string& flag, const std::string& kind,
                     std::string& target, const std::string& help) {
  const auto store = [&target, flag](const std::string& text) {
    if (Trim(text).empty()) throw CLI::ValidationError(flag, "it is empty");
    target = text;
  };
  return command.add_option_function<std::string>(flag, store, help)->type_name(kind);
}

std::string TextOrFile(const std::string& text) {
  constexpr std::streamsize kMoreThanAnySql = 2 << 20;
  if (!text.starts_with('@')) return text;
  std::ifstream file(LocalPath(text.substr(1)).ValueOr(""), std::ios::binary);
  std::string sql(kMoreThanAnySql, '\0');
  file.read(sql.data(), kMoreThanAnySql);
  if (file.fail() && !file.eof()) throw CLI::ValidationError("cannot read " + text.substr(1));
  sql.resize(file.gcount());
  return std::string(WithoutByteOrderMark(sql));
}

std::string FullName(const CLI::App& command) {
  const CLI::App* parent = command.get_parent();
  return parent == nullptr ? command.get_name() : FullName(*parent) + " " + command.get_name();
}

std::vector<const CLI::App*> CommandsAfter(const CLI::App& command) {
  return command.get_subcommands({});
}

std::vector<std::string> SpellingsOf(const CLI::Option& option) {
  std::vector<std::string> spellings;
  for (const std::string& name : option.get_snames()) spellings.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) spellings.push_back("--" + name);
  return spellings;
}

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
