#pragma once

#include "scan/file_slices.h"
#include "txn/job.h"

namespace weir::adopt {

// Among the conventions: the table version at which they were found to fit its rows.
constexpr const char* kCheckedKey = "weir.checked.table.version";

// Must come before a job changes a table that Weir did not create. It makes sure that we know how
// the table's other writers behave and place rows, from the table, the options and the rows
// themselves, and has the table remember that. A refusal leaves the table untouched. Afterwards
// the job's snapshots may have another config.
Status Adopt(txn::Job& job, bool dry_run);

// Stores `weir.other.writers` in a table of Weir's own, and gives it back what Spark needs to write
// to its partitions by time, if Spark has dropped that. For any other table it does nothing.
Status NoteOtherWriters(txn::Job& job, const hudi::TableConfig& config, bool dry_run);

// Takes the keys `forgotten` out of the conventions of `settings`, and adds what the job's options
// supply, which is checked as Adopt does. The job assumes them from then on; nothing is written.
Status ChangeConventions(txn::Job& job, const std::vector<std::string>& forgotten,
                         state::Settings& settings);

// Compares the key, partition and bucket that Weir would give some of the slices' rows with those
// that they have. Returns the conventions that only they could settle, or nothing if there is no
// row. Fails if no spelling fits.
Result<std::optional<Conventions>> LearnSpelling(const Context& context,
                                                 const scan::Snapshot& snapshot,
                                                 const std::vector<scan::FileSlice>& slices);

}  // namespace weir::adopt
