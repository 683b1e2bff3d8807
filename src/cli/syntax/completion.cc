#include "base/errors.h"
#include "base/text.h"
#include "cli/output/terminal.h"
#include "cli/syntax/command_line.h"

namespace weir::cli {
namespace {

// Each script finds the command among the words so far, and then looks up what may follow it.

constexpr std::string_view kBashScript = R"sh(# Load with: source <(weir completion bash)
_weir() {
  local current=${COMP_WORDS[COMP_CWORD]#=} start=$COMP_CWORD
  local command=weir word offers= paths=
  # Bash splits --flag=value and name=value into three words.
  while ((start > 1)) && [[ ${COMP_WORDS[start]} == = || ${COMP_WORDS[start - 1]} == = ]]; do
    ((start--))
  done
  local previous=${COMP_WORDS[start - 1]}
  if ((start < COMP_CWORD)) && [[ ${COMP_WORDS[start]} == --* ]]; then
    previous=${COMP_WORDS[start]}
  fi
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case "$command $word" in
      @COMMANDS@) command+=" $word" ;;
    esac
  done
  case "$command:$previous:$current" in
@CASES@  esac
  if [[ $paths ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$current")
  else
    mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$current")
  fi
}
complete -F _weir weir
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef weir
# Load after compinit with: source <(weir completion zsh)
_weir() {
  local previous=${words[CURRENT - 1]} command=weir word paths=
  local -a offers
  if compset -P 1 '*=' && [[ ${words[CURRENT]} == --* ]]; then
    previous=${words[CURRENT]%%=*}
  fi
  for word in "${(@)words[2,CURRENT - 1]}"; do
    case "$command $word" in
      @COMMANDS@) command+=" $word" ;;
    esac
  done
  case "${command}:${previous}:${PREFIX}" in
@CASES@  esac
  if [[ -n $paths ]]; then
    _files
  else
    _describe weir offers
  fi
}
if [[ ${funcstack[1]} == _weir ]]; then
  _weir "$@"
else
  compdef _weir weir
fi
)sh";

constexpr std::string_view kFishScript = R"sh(# Load with: weir completion fish | source
function __weir_at
    set -l command weir
    for word in (commandline -opc)[2..]
        if contains -- "$command $word" @COMMANDS@
            set command "$command $word"
        end
    end
    test "$command" = "$argv"
end
complete -c weir -e
@CASES@)sh";

struct Offer {
  std::string word;
  std::string help;
};

// What may follow a command, or one of its flags.
struct Offers {
  std::vector<Offer> words;
  bool has_paths = false;
};

struct CompletedFlag {
  std::vector<std::string> spellings;
  std::string help;
  std::optional<Offers> values;  // Empty if it takes none.
};

struct CompletedCommand {
  std::string name;  // In full.
  std::vector<CompletedFlag> flags;
  Offers arguments;
};

Offers ValuesOf(const CLI::Option& option) {
  const std::string kind = option.nonpositional() ? option.get_type_name() : option.get_name();
  Offers values;
  for (const std::string& word : WordsOf(option)) values.words.push_back({word});
  for (const char* path : {"FILE", "DIR", "TABLE", "VIEW", "ROOT", "INPUT", "SOURCE"})
    values.has_paths |= kind.ends_with(path);
  return values;
}

// After `help` come the same commands as after `weir`, with no arguments.
void Collect(const CLI::App& command, const std::string& name, bool is_topic,
             std::vector<CompletedCommand>& all) {
  if (name == "weir help" && !is_topic) return Collect(*command.get_parent(), name, true, all);
  CompletedCommand completed{name};
  for (const CLI::Option* option :
       is_topic ? std::vector<const CLI::Option*>() : command.get_options()) {
    Offers values = ValuesOf(*option);
    if (option->nonpositional()) {
      completed.flags.push_back({SpellingsOf(*option), option->get_description()});
      if (option->get_items_expected_max() > 0) completed.flags.back().values = std::move(values);
    } else {
      std::ranges::move(values.words, std::back_inserter(completed.arguments.words));
      completed.arguments.has_paths |= values.has_paths;
    }
  }
  for (const CLI::App* inner : CommandsAfter(command)) {
    completed.arguments.words.push_back({inner->get_name(), inner->get_description()});
    Collect(*inner, name + " " + inner->get_name(), is_topic, all);
  }
  all.push_back(std::move(completed));
}

// One arm of the `case` of bash or zsh. Only zsh shows help.
std::string CaseArm(const std::string& pattern, const Offers& offers, bool is_zsh) {
  std::vector<std::string> words;
  words.reserve(offers.words.size());
  for (const auto& [word, help] : offers.words)
    words.push_back(is_zsh && !help.empty() ? ShellWord(Concat(word, ":", help)) : word);
  const std::string list = is_zsh ? "(" + Join(words, " ") + ")" : ShellWord(Join(words, " "));
  return Concat("    ", pattern, ") ", offers.has_paths ? "paths=1" : "offers=" + list, " ;;\n");
}

std::string CaseArms(const CompletedCommand& command, bool is_zsh) {
  std::string arms;
  Offers flags;
  for (const CompletedFlag& flag : command.flags) {
    for (const std::string& spelling : flag.spellings) {
      flags.words.push_back({spelling, flag.help});
      if (const std::optional<Offers>& values = flag.values; values)
        arms += CaseArm(Concat("'", command.name, ":", spelling, ":'*"), *values, is_zsh);
    }
  }
  if (!flags.words.empty()) arms += CaseArm("'" + command.name + ":'*:-*", flags, is_zsh);
  return arms + CaseArm("'" + command.name + ":'*", command.arguments, is_zsh);
}

std::string FishWord(std::string_view text) {
  std::string word = "'";
  for (const char c : text) {
    if (c == '\'' || c == '\\') word += '\\';
    word += c;
  }
  return word + "'";
}

std::string FishRules(const CompletedCommand& command) {
  const std::string start = "complete -c weir -n '__weir_at " + command.name + "'";
  std::string rules = command.arguments.has_paths ? "" : start + " -f\n";
  for (const auto& [word, help] : command.arguments.words)
    rules += Concat(start, " -a ", word, " -d ", FishWord(help), "\n");
  for (const CompletedFlag& flag : command.flags) {
    rules += start;
    for (const std::string& spelling : flag.spellings)
      rules +=
          spelling.starts_with("--") ? " -l " + spelling.substr(2) : " -s " + spelling.substr(1);
    if (const std::optional<Offers>& values = flag.values; values) {
      rules += values->has_paths ? " -rF" : " -x";
      std::vector<std::string> words(values->words.size());
      std::ranges::transform(values->words, words.begin(), &Offer::word);
      if (!words.empty()) rules += " -a " + FishWord(Join(words, " "));
    }
    rules += " -d " + FishWord(flag.help) + "\n";
  }
  return rules;
}

void FillIn(std::string& script, std::string_view gap, const std::string& text) {
  script.replace(script.find(gap), gap.size(), text);
}

}  // namespace

std::string CompletionScript(const CLI::App& app, const std::string& shell) {
  const bool is_fish = shell == "fish";
  const bool is_zsh = shell == "zsh";
  std::vector<CompletedCommand> commands;
  Collect(app, app.get_name(), /*is_topic=*/false, commands);
  std::vector<std::string> names;
  std::string cases;
  for (const CompletedCommand& command : commands) {
    names.push_back("'" + command.name + "'");
    cases += is_fish ? FishRules(command) : CaseArms(command, is_zsh);
  }
  std::string script(is_fish ? kFishScript : (is_zsh ? kZshScript : kBashScript));
  FillIn(script, "@COMMANDS@", Join(names, is_fish ? " " : " | "));
  FillIn(script, "@CASES@", cases);
  return script;
}

}  // namespace weir::cli
