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
  ChangeDecoder(ChangeLog log, Lsn from, Lsn copied_until)
      : log_(std::move(log)), from_(from), copied_until_(copied_until) {}

  Result<bool> Fill(RowBuilder& rows) {
    while (!rows.is_full()) {
      ARROW_ASSIGN_OR_RAISE(const std::optional<ChangeLog::Entry> entry, log_.Next());
      if (!entry) return false;
      if (entry->message[0] == 'R') {
        ARROW_RETURN_NOT_OK(TakeRelation(*entry, rows));
      } else if (entry->commit >= from_) {
        ARROW_RETURN_NOT_OK(AddChange(*entry, rows));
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
      const bool is_known = std::ranges::count(table.leaves, relation.oid, &Leaf::oid) > 0;
      return is_known || entry.commit < from_ ? Status::OK()
                                              : rows.GiveUp("a partition has come and gone");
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
    ++number_;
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
    const SourceColumn& source = rows.layout().source.columns[column];
    if (source.is_enum && source.dimensions == 0 && std::ranges::count(source.labels, text) == 0)
      return rows.GiveUp(Concat("column ", source.name, " has a type that was altered"));
    return AppendTextValue(rows.layout().forms[column], text, rows.column(column))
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
    rows.EndRow(bytes, {.deletes = true, .number = number_});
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
    RowBuilder::Event event{.number = number_};
    if (!unchanged.empty()) {
      // The copy may have another row under the old key.
      if (has_new_key && entry.commit < copied_until_)
        return rows.GiveUp("a row with large values got a new key during the copy");
      using ingest::EventNote;
      event.note =
          EventNote{has_new_key ? EventNote::kMoved : EventNote::kUnchanged, 0, unchanged}.Text();
    }
    rows.EndRow(entry.message.size(), event);
    return Status::OK();
  }

  ChangeLog log_;
  Lsn from_;
  Lsn copied_until_;
  bool fits_ = false;
  std::vector<size_t> key_;  // The key's columns, of those that the log has of an old row.
  RowMessage change_;
  uint64_t number_ = 0;
};

}  // namespace

RowProducer LoggedChanges(ChangeLog log, Lsn from, Lsn copied_until) {
  return std::bind_front(&ChangeDecoder::Fill,
                         std::make_shared<ChangeDecoder>(std::move(log), from, copied_until));
}

}  // namespace weir::mirror
