#include <arrow/type.h>

#include "ingest/cdc/row_state.h"
#include "mirror/postgres/pgoutput.h"
#include "mirror/rows/producers.h"
#include "mirror/rows/values.h"
#include "schema/column_names.h"

namespace weir::mirror {
namespace {

class ChangeDecoder {
 public:
  ChangeDecoder(ChangeLog log, Lsn from, const CopyAmidChanges& copy)
      : log_(std::move(log)),
        from_(from),
        copied_at_(copy.position),
        new_leaves_(copy.new_leaves) {}

  // A RowProducer for the changes before `end`.
  Result<bool> Fill(Lsn end, RowBuilder& rows) {
    while (!rows.is_full()) {
      if (!next_) ARROW_RETURN_NOT_OK(log_.Next().Value(&next_));
      if (!next_ || next_->commit >= end) return false;
      const ChangeLog::Entry entry = *next_;
      next_.reset();
      if (entry.message[0] == 'R') {
        ARROW_RETURN_NOT_OK(TakeRelation(entry, rows));
      } else if (entry.commit >= from_) {
        ARROW_RETURN_NOT_OK(AddChange(entry, rows));
      }
    }
    return true;
  }

 private:
  // The changes may lack the columns that were added after them, and must have all others.
  Status TakeRelation(const ChangeLog::Entry& entry, RowBuilder& rows) {
    const SourceTable& table = rows.layout().source;
    const RelationMessage relation = RelationMessage::Parse(entry.message);
    if (relation.oid != table.oid) {
      const auto is_among = [&](const std::vector<Leaf>& leaves) {
        return std::ranges::count(leaves, relation.oid, &Leaf::oid) > 0;
      };
      if (entry.commit < from_) return Status::OK();
      if (entry.commit < copied_at_ && is_among(new_leaves_))
        return rows.GiveUp("a partition has had changes before the mirror knew of it");
      return is_among(table.leaves) ? Status::OK() : rows.GiveUp("a partition has come and gone");
    }
    fits_ = relation.columns.size() <= table.columns.size();
    key_.clear();
    for (size_t i = 0; fits_ && i < relation.columns.size(); ++i) {
      const RelationMessage::Column& logged = relation.columns[i];
      const SourceColumn& column = table.columns[i];
      fits_ = logged.name == column.name && column.Takes(logged.type, logged.modifier);
      if (table.IsKey(column) && logged.is_identity) key_.push_back(i);
    }
    return Status::OK();
  }

  Status AddChange(const ChangeLog::Entry& entry, RowBuilder& rows) {
    if (!fits_) return rows.GiveUp("its columns have changed");
    change_.Parse(entry.message);
    rows.BeginEvent();
    if (change_.kind == 'I') return AddRow(entry, /*has_new_key=*/false, rows);
    if (key_.empty() || key_.size() < rows.layout().key.size())
      return rows.GiveUp("it has no key by which to find the rows that were updated or deleted");
    const bool loses_key =
        change_.kind == 'D' || (!change_.before.empty() && std::ranges::any_of(key_, [&](size_t i) {
          return change_.before.at(i).text != change_.after.at(i).text;
        }));
    if (loses_key) ARROW_RETURN_NOT_OK(AddDelete(rows));
    return change_.kind == 'D' ? Status::OK() : AddRow(entry, loses_key, rows);
  }

  static Status AddValue(size_t column, std::string_view text, RowBuilder& rows) {
    const Layout& layout = rows.layout();
    const SourceColumn& source = layout.source.columns[column];
    // A label may have been added, used and renamed since the catalog was last looked at.
    if (source.is_enum &&
        !HasOnlyLabels(text, source.dimensions > 0, layout.source.labels.at(source.value_type)))
      return rows.GiveUp("the type of a column was altered");
    return AppendTextValue(layout.forms[column], text, rows.column(column))
               ? Status::OK()
               : rows.RefuseValue(column);
  }

  Status AddDelete(RowBuilder& rows) const {
    size_t bytes = 0;
    for (size_t i = 0; i < rows.layout().forms.size(); ++i) {
      if (std::ranges::count(key_, i) == 0) {
        rows.column(i).Null();
        continue;
      }
      bytes += change_.before.at(i).text.size();
      ARROW_RETURN_NOT_OK(AddValue(i, change_.before[i].text, rows));
    }
    rows.EndRow(bytes, /*deletes=*/true);
    return Status::OK();
  }

  Status AddRow(const ChangeLog::Entry& entry, bool has_new_key, RowBuilder& rows) const {
    const Layout& layout = rows.layout();
    std::string unchanged;
    for (size_t i = 0; i < layout.forms.size(); ++i) {
      const LoggedValue value =
          i < change_.after.size() ? change_.after[i] : LoggedValue{LoggedValue::kNull};
      if (value.kind == LoggedValue::kText) {
        ARROW_RETURN_NOT_OK(AddValue(i, value.text, rows));
        continue;
      }
      rows.column(i).Null();
      if (value.kind == LoggedValue::kNull) continue;
      unchanged += unchanged.empty() ? "" : ",";
      unchanged += schema::FoldedName(layout.source.columns[i].name);
    }
    using ingest::EventNote;
    const EventNote note{has_new_key ? EventNote::kMoved : EventNote::kUnchanged, 0, unchanged};
    rows.EndRow(entry.message.size(), /*deletes=*/false, unchanged.empty() ? "" : note.Text());
    return Status::OK();
  }

  ChangeLog log_;
  Lsn from_;
  Lsn copied_at_;
  std::vector<Leaf> new_leaves_;
  std::optional<ChangeLog::Entry> next_;
  bool fits_ = false;
  std::vector<size_t> key_;  // The key's columns, of those that the log has of an old row.
  RowMessage change_;
};

}  // namespace

std::vector<RowProducer> LoggedChanges(ChangeLog log, Lsn from, CopyAmidChanges copy) {
  const auto decoder = std::make_shared<ChangeDecoder>(std::move(log), from, copy);
  std::vector<RowProducer> all = std::move(copy.rows);
  all.insert(all.begin(), std::bind_front(&ChangeDecoder::Fill, decoder, copy.position));
  all.emplace_back(std::bind_front(&ChangeDecoder::Fill, decoder, UINT64_MAX));
  return all;
}

}  // namespace weir::mirror
