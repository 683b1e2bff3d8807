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
  const std::vector<ColumnForm>& forms = rows.layout().forms;
  for (size_t i = 0; i < forms.size(); ++i) {
    const auto size = reader.Number<int32_t>();
    if (size < 0) {
      rows.column(i).Null();
    } else if (!AppendBinaryValue(forms[i], reader.Bytes(size), rows.column(i))) {
      return rows.RefuseValue(i);
    }
  }
  rows.EndRow(message.size(), {});
  return Status::OK();
}

}  // namespace

RowProducer CopiedRows(Connection& connection, const Leaf& leaf, std::string condition) {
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

}  // namespace weir::mirror
