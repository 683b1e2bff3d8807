#pragma once

#include <string_view>

#include "input/input_file.h"
#include "input/row_source.h"
#include "input/text/text_input.h"
#include "state/ingest_checkpoint.h"
#include "storage/location.h"
#include "weir/ingest.h"

namespace weir::ingest {

// What a source vouches for that gives each change once, in order, and with the types of its
// columns. The table then needs to store no positions, and to remember no deletes.
struct OrderedRows {
  enum class Effect : uint8_t {
    kChange,   // They upsert and delete.
    kAdd,      // The table has none of their keys.
    kReplace,  // They take the place of all rows.
  };
  Effect effect = Effect::kChange;
  std::shared_ptr<arrow::Schema> columns;     // That the table is to have.
  std::function<bool()> has_time_to_rewrite;  // As in write::WriteRequest.
};

// Input that a source has decoded itself.
struct DecodedRows {
  // Each call gives all of them anew. A row whose `_hoodie_is_deleted` is true deletes its key.
  std::function<std::shared_ptr<input::RowSource>()> open;
  // Whether they are events, which also have kPositionColumn and kNoteColumn, and are folded.
  bool are_events = false;
  std::optional<OrderedRows> ordered;
};

class Debezium;

// Input that is a stretch of each partition of a topic.
class Messages {
 public:
  virtual ~Messages() = default;

  // Whether their rows get kPositionColumn. Otherwise they come in the order to apply them in.
  virtual bool have_positions() const = 0;
  // Whether any has an earlier time than one before it in its partition.
  virtual bool go_back_in_time() const = 0;
  // The latest time of the partition's messages before these.
  virtual int64_t CommittedTimeOf(int32_t partition) const = 0;

  // If they are Debezium's events, this comes first.
  virtual Status Study(Debezium& debezium) = 0;
  // Each call gives all rows anew. `debezium` is null for plain values.
  virtual std::shared_ptr<input::RowSource> Open(const InputOptions& options,
                                                 input::TextHooks hooks,
                                                 const Debezium* debezium) = 0;
};

// Where an ingest's input comes from. A source gives it as files or as rows, and says in a position
// how far it has come. For one thread at a time.
class Source {
 public:
  struct Backlog {
    int64_t bytes = 0;
    bool has_ended = false;  // Nothing will join it.
  };
  struct Batch {
    input::InputFiles files;          // It may have none.
    std::optional<DecodedRows> rows;  // In the place of files.
    Messages* messages = nullptr;     // Likewise.
    InputFormat format = InputFormat::kDetect;
    bool is_whole_backlog = true;
    bool follows_only_load = false;  // The source has given files, and all were of a full load.
    // The latest of DMS's timed names among the files that it has listed as applied.
    std::string last_change_file;
  };

  virtual ~Source() = default;

  // Whether input that was read but not committed can be read again by another process.
  virtual bool can_replay() const = 0;

  // Goes to a position that a commit has, before anything else, and again if a rival has moved it.
  virtual Status Resume(const state::SourcePosition& position) = 0;

  // Looks for input, for about `time` or until `enough_bytes` are waiting.
  virtual Result<Backlog> Wait(std::chrono::milliseconds time, int64_t enough_bytes) = 0;

  // What Wait has found, less what has been committed since.
  virtual IngestBacklog uncommitted() const = 0;

  // For a source that cannot replay, when the ingest is to stop: takes in all that has been sent,
  // without waiting, and accepts no more.
  virtual Result<Backlog> Drain() { return Backlog(); }

  // A file of the backlog that another source had, at that `position`. Empty if there is none.
  virtual Result<std::string> FindShared(const state::SourcePosition& /*position*/) { return ""; }

  // About that much from the front of the backlog, where it stays.
  virtual Result<Batch> Peek(int64_t bytes) = 0;
  // The position for the commit of the batch that was peeked at. It may add runs of that
  // `generation`.
  virtual Result<state::SourcePosition> PositionAfter(int64_t generation) = 0;
  // Takes that batch off the backlog, once it is committed.
  virtual Status Advance() = 0;

  // For when the ingest ends, with that `outcome`: keeps what would be lost, and returns the
  // outcome with word of that.
  virtual Status Close(const Status& outcome) { return outcome; }
};

// A folder or a glob, local or in a store. `is_ordered` says whether the table has an ordering
// column.
Result<std::unique_ptr<Source>> OpenFolderSource(const Context& context, const std::string& path,
                                                 const IngestOptions& options, bool is_ordered,
                                                 const StorageOptions& storage_options);

// `key` helps to find the header of CSV.
Result<std::unique_ptr<Source>> OpenPipeSource(const Context& context, const std::string& path,
                                               const IngestOptions& options,
                                               std::vector<std::string> key);

// How AWS DMS names its files.

// As LOAD00000001, or in a parallel load SEGMENT1_LOAD00000001 or LOAD_1_00000001.
bool IsFullLoad(std::string_view path);

// The name of a file of changes, such as 20250131-093000123.csv, which sorts as DMS wrote them in
// whatever folders. Empty for any other file.
std::string_view TimedNameOf(std::string_view path);

}  // namespace weir::ingest
