// The commands for views.

#include "base/text.h"
#include "base/units.h"
#include "cli/syntax/command_line.h"

namespace weir::cli {

void DefineViews(CommandLine& line) {
  CLI::App* view = line.AddGroup(
      "view", "Keep the answer to a SELECT as a table: create, refresh, show or drop");
  CLI::App& create = line.AddCommand("create", Command::kCreateView,
                                     "Work out a SELECT, and store it as a view", view);
  AddSql(create, "--sql", line.call);
  CLI::App& refresh = line.AddCommand("refresh", Command::kRefreshView,
                                      "Take in what its tables have had committed since", view);
  AddChoice<Rebuild>(
      refresh, "--rebuild", line.call.rebuild,
      {{"auto", Rebuild::kIfNeeded}, {"never", Rebuild::kNever}, {"always", Rebuild::kAlways}},
      "When to start again from the tables' rows [auto: if state or history is gone]");
  CLI::Option* follow =
      refresh.add_flag("--follow", line.call.follows, "Go on refreshing until stopped");
  const auto take_pause = [&pause = line.call.follow_pause](const std::string& text) {
    pause = ParseDuration(ParseNumber<double>(text) ? text + "s" : text)
                .value_or(std::chrono::milliseconds());
    if (pause < std::chrono::milliseconds(10) || pause > std::chrono::days(1))
      throw CLI::ValidationError("--every", "give a time from 10ms to 1d, such as 30s");
  };
  refresh
      .add_option_function<std::string>("--every", take_pause, "The pause between two looks [5s]")
      ->type_name("TIME")
      ->needs(follow);
  for (CLI::App* write : {&create, &refresh}) AddAfterCommit(*write, line.call);
  create.option_defaults()->group("FOR THE VIEW'S TABLE");
  AddLayout(create, line.call.options);
  line.AddCommand("show", Command::kShowView, "Show its SQL, and how far it is behind each table",
                  view);
  line.AddCommand("drop", Command::kDropView, "Delete a view", view)
      .add_flag("-y,--yes", line.call.yes, "Do not ask first");
}

}  // namespace weir::cli
