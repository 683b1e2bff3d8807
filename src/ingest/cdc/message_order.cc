#include "ingest/cdc/message_order.h"

#include "columns/string_column.h"
#include "ingest/cdc/change_merger.h"

namespace weir::ingest {
namespace {

MessagePosition MessagePositionOf(const VersionRef& event) {
  return MessagePosition::Parse(event.position()).value_or(MessagePosition());
}

// Fills `stored` with the versions, without a payload, that the events may be behind.
Status ReadStoredPositions(const Context& context, const scan::Snapshot& table,
                           const spine::Spine& events, const IsBehind& is_behind,
                           spine::Spine& stored) {
  spine::Spine wanted(table.merge_rule(), context.work);
  {
    ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(1));
    ARROW_RETURN_NOT_OK(
        wanted.InsertAll(*MapChunks(events.ScanAll(0, context.sizes().chunk), [&](Chunk chunk) {
          chunk.resize(table.merge_rule().first_payload_column());
          Picks picks(context.pool());
          for (VersionRef event{std::make_shared<Chunk>(chunk)}; event.row < RowCount(chunk);
               ++event.row) {
            if (is_behind(MessagePositionOf(event))) picks.Add(0, event.row);
          }
          return Gather(std::array{&std::as_const(chunk)}, picks, *context.executor,
                        context.pool());
        })));
  }
  if (wanted.CountRows(0) == 0) return Status::OK();
  std::atomic<int64_t> arrival = 0;
  return ReadStoredRows(
             context, table, wanted, {},
             [&](const Chunk& versions) { return stored.InsertWhole(versions, arrival++); })
      .status();
}

// Walks the events in key order.
class LastOfPartitions {
 public:
  LastOfPartitions(const Context& context, const scan::Snapshot& table, const spine::Spine& stored,
                   const RememberedChanges& remembered)
      : context_(context),
        position_column_(table.merge_rule().first_payload_column() + 1 +
                         table.schema.data->GetFieldIndex(kPositionColumn)),
        stored_(stored.Scan(0, context.sizes().chunk)),
        deletes_(remembered.Walk()),
        result_(std::make_shared<spine::Spine>(table.merge_rule(), context.work)) {}

  Status Add(const Chunk& events) {
    for (VersionRef event{std::make_shared<Chunk>(events)}; event.row < RowCount(events);
         ++event.row) {
      if (!open_.empty() && open_[0].event.key() != event.key()) ARROW_RETURN_NOT_OK(EndKey());
      const MessagePosition position = MessagePositionOf(event);
      const auto same = std::ranges::find_if(
          open_, [&](const Last& last) { return last.position.IsInPartitionOf(position); });
      if (same == open_.end()) {
        open_.push_back({event, position});
        continue;
      }
      if (position.offset > same->position.offset) same->event = event;
      same->position.offset = std::max(same->position.offset, position.offset);
      same->position.time_ms = std::max(same->position.time_ms, position.time_ms);
    }
    return Flush();
  }

  Result<std::shared_ptr<spine::Spine>> Finish() {
    if (!open_.empty()) ARROW_RETURN_NOT_OK(EndKey());
    ARROW_RETURN_NOT_OK(Flush());
    ARROW_RETURN_NOT_OK(result_->Seal());
    return result_;
  }

 private:
  struct Last {
    VersionRef event;
    MessagePosition position;
  };

  Status EndKey() {
    const std::string_view key = open_[0].event.key();
    ARROW_ASSIGN_OR_RAISE(const VersionRef row, stored_.Find(key));
    ARROW_ASSIGN_OR_RAISE(const VersionRef deleted, deletes_.Find(key));
    for (const VersionRef* known : {&row, &deleted}) {
      const auto before = *known ? MessagePosition::Parse(known->position()) : std::nullopt;
      for (Last& last : open_) {
        if (before && before->IsInPartitionOf(last.position))
          last.position.time_ms = std::max(last.position.time_ms, before->time_ms);
      }
    }
    std::ranges::move(open_, std::back_inserter(done_));
    open_.clear();
    return Status::OK();
  }

  Status Flush() {
    if (done_.empty()) return Status::OK();
    std::vector<const VersionRef*> events;
    StringColumnBuilder positions(context_.pool());
    for (const Last& last : done_) {
      events.push_back(&last.event);
      positions.Append(last.position.Text());
    }
    ARROW_ASSIGN_OR_RAISE(Chunk chunk,
                          GatherVersions(events, 0, events[0]->chunk->size(), context_.pool()));
    chunk[position_column_] = chunk[hudi::kFirstOrderingColumn] = positions.Finish();
    done_.clear();
    return result_->InsertWhole(chunk, arrival_++);
  }

  const Context& context_;
  size_t position_column_;
  VersionCursor stored_;
  RememberedChanges::Cursor deletes_;
  std::vector<Last> open_;  // Of the key that is being walked.
  std::vector<Last> done_;
  std::shared_ptr<spine::Spine> result_;
  int64_t arrival_ = 0;
};

}  // namespace

Result<std::shared_ptr<spine::Spine>> KeepOrderOfOffsets(const Context& context,
                                                         const scan::Snapshot& table,
                                                         const spine::Spine& events,
                                                         const RememberedChanges& remembered,
                                                         const IsBehind& is_behind) {
  spine::Spine stored(table.merge_rule(), context.work);
  ARROW_RETURN_NOT_OK(ReadStoredPositions(context, table, events, is_behind, stored));
  ARROW_ASSIGN_OR_RAISE(const Lease lease, context.work->Admit(1));
  ARROW_RETURN_NOT_OK(stored.Seal());
  LastOfPartitions lasts(context, table, stored, remembered);
  ARROW_RETURN_NOT_OK(ForEachChunk(*events.ScanAll(0, context.sizes().chunk),
                                   [&](const Chunk& chunk) { return lasts.Add(chunk); }));
  return lasts.Finish();
}

}  // namespace weir::ingest
