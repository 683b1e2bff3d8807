#include "base/text.h"
#include "mirror/postgres/receiver.h"
#include "mirror/rows/producers.h"
#include "mirror/rows/values.h"

namespace weir::mirror {
namespace {

// A cast to text would drop the spaces of a char(n) and add a mask to an inet, and IS NULL is true
// of a composite value whose fields are null.
std::string SelectListOf(const Layout& layout) {
  std::vector<std::string> values;
  for (size_t i = 0; i < layout.forms.size(); ++i) {
    const std::string name = Identifier(layout.source.columns[i].name);
    values.push_back(
        layout.forms[i].binary_type != 0
            ? name
            : Concat("CASE num_nulls(", name, ") WHEN 0 THEN format('%s', ", name, ") END"));
  }
  return Join(values, ", ");
}

// Each message is one row. The first also has the header, and the last is the trailer.
Status AddCopiedRow(std::string_view message, bool is_first, RowBuilder& rows) {
  constexpr size_t kSignatureAndFlagsBytes = 15;
  WireReader reader(message);
  if (is_first) {
    reader.Bytes(kSignatureAndFlagsBytes);
    reader.Bytes(reader.Number<uint32_t>());
  }
  if (reader.Number<int16_t>() < 0) return Status::OK();
  rows.BeginEvent();
  const std::vector<ColumnForm>& forms = rows.layout().forms;
  for (size_t i = 0; i < forms.size(); ++i) {
    const auto size = reader.Number<int32_t>();
    if (size < 0) {
      rows.column(i).Null();
    } else if (!AppendBinaryValue(forms[i], reader.Bytes(size), rows.column(i))) {
      return rows.RefuseValue(i);
    }
  }
  rows.EndRow(message.size());
  return Status::OK();
}

RowProducer RowsOfLeaf(Connection& connection, const Leaf& leaf, std::string condition) {
  return [&connection, table = leaf.sql_name, condition = std::move(condition),
          is_first = true](RowBuilder& rows) mutable -> Result<bool> {
    if (is_first) {
      ARROW_RETURN_NOT_OK(
          connection.StartCopy(Concat("COPY (SELECT ", SelectListOf(rows.layout()), " FROM ONLY ",
                                      table, " WHERE ", condition, ") TO STDOUT (FORMAT binary)")));
    }
    const int64_t most_bytes = MostMessageBytes(MemoryBudget::OfProcess());
    while (!rows.is_full()) {
      ARROW_ASSIGN_OR_RAISE(const Connection::Message message, connection.Receive(most_bytes));
      if (message.is_end) return false;
      if (!message.bytes.empty())
        ARROW_RETURN_NOT_OK(AddCopiedRow(message.bytes, std::exchange(is_first, false), rows));
    }
    return true;
  };
}

struct LeafSize {
  int64_t pages;
  int64_t page_bytes;  // With the large values that its rows have elsewhere.
};

Result<LeafSize> MeasureLeaf(DatabaseSnapshot& snapshot, const Leaf& leaf) {
  ARROW_ASSIGN_OR_RAISE(
      const Row row,
      snapshot.reader().QueryRow(
          Concat("SELECT pg_relation_size(", leaf.oid,
                 ") / current_setting('block_size')::int, pg_table_size(", leaf.oid, ")"),
          "another session to unlock " + leaf.sql_name));
  const int64_t pages = std::max<int64_t>(ParseNumber<int64_t>(row[0]).value_or(0), 1);
  return LeafSize{pages, std::max<int64_t>(ParseNumber<int64_t>(row[1]).value_or(0) / pages, 1)};
}

RowProducer Locking(DatabaseSnapshot& snapshot) {
  return [&snapshot](RowBuilder& rows) -> Result<bool> {
    ARROW_ASSIGN_OR_RAISE(const bool is_as_it_was, snapshot.Lock(rows.layout().source));
    if (!is_as_it_was) return rows.GiveUp("it was altered or truncated while it was being read");
    return false;
  };
}

RowProducer Unlocking(DatabaseSnapshot& snapshot) {
  return [&snapshot](RowBuilder&) -> Result<bool> {
    ARROW_RETURN_NOT_OK(snapshot.Unlock());
    return false;
  };
}

}  // namespace

Result<std::vector<RowProducer>> CopiedRows(DatabaseSnapshot& snapshot,
                                            const std::vector<Leaf>& leaves,
                                            const std::string& condition, int64_t bytes,
                                            PagePlace& place) {
  // The application's ALTER TABLE waits for so much to be read, and its queries wait behind that.
  constexpr int64_t kSliceBytes = 32 * kMiB;
  std::vector<RowProducer> producers;
  std::optional<LeafSize> size;
  while (bytes > 0 && place.leaf < leaves.size()) {
    producers.push_back(Locking(snapshot));
    for (int64_t room = kSliceBytes; std::min(room, bytes) > 0 && place.leaf < leaves.size();) {
      const Leaf& leaf = leaves[place.leaf];
      if (!size) ARROW_RETURN_NOT_OK(MeasureLeaf(snapshot, leaf).Value(&size));
      const auto [all_pages, page_bytes] = size.value_or(LeafSize());
      const int64_t left = std::max<int64_t>(all_pages - place.page, 0);
      const int64_t pages = std::min((std::min(room, bytes) / page_bytes) + 1, left);
      std::string where = condition;
      if (place.page > 0) where += Concat(" AND ctid >= '(", place.page, ",0)'");
      place.page += pages;
      if (pages < left) {
        where += Concat(" AND ctid < '(", place.page, ",0)'");
      } else {
        place = {place.leaf + 1};
        size.reset();
      }
      room -= pages * page_bytes;
      bytes -= pages * page_bytes;
      producers.push_back(RowsOfLeaf(snapshot.reader(), leaf, std::move(where)));
    }
    producers.push_back(Unlocking(snapshot));
  }
  return producers;
}

}  // namespace weir::mirror
