#include "write/routing/missing_paths.h"

#include "base/text.h"
#include "schema/column_names.h"

namespace weir::write {
namespace {

bool LacksField(const arrow::DataType& type, const std::string& path, const GivenColumns& given) {
  return type.id() == arrow::Type::STRUCT &&
         std::ranges::any_of(type.fields(), [&](const auto& field) {
           const std::string inner = path + "." + field->name();
           return !given.IsAlwaysGiven(inner) || LacksField(*field->type(), inner, given);
         });
}

void AddNodes(std::vector<MissingPaths::Node>& nodes, const arrow::DataType& type,
              const std::string& path, int field, const GivenColumns& given) {
  const size_t own = nodes.size();
  nodes.push_back({path, given.BitOf(path), field});
  if (nodes[own].bit && LacksField(type, path, given)) {
    for (int i = 0; i < type.num_fields(); ++i)
      AddNodes(nodes, *type.field(i)->type(), path + "." + type.field(i)->name(), i, given);
  }
  nodes[own].end = nodes.size();
}

std::string LettersOfName(const std::string& stored) {
  const std::string letters = schema::CaselessName(stored);
  return letters.empty() ? stored : letters;
}

std::string WithoutDigits(std::string name) {
  std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
  return name;
}

Status CheckFieldsForSlips(const arrow::FieldVector& before, const arrow::FieldVector& after,
                           const std::string& prefix, const GivenColumns& given,
                           const input::RowSource& source) {
  // With three, created_at would be a slip for updated_at.
  constexpr size_t kMostEdits = 2;
  const arrow::Schema known(before);
  for (const auto& field : after) {
    const std::string path = prefix + field->name();
    if (const auto stored = known.GetFieldByName(field->name())) {
      if (stored->type()->id() != arrow::Type::STRUCT || stored->Equals(field)) continue;
      ARROW_RETURN_NOT_OK(CheckFieldsForSlips(stored->type()->fields(), field->type()->fields(),
                                              path + ".", given, source));
      continue;
    }
    // Names that differ only in a number, such as sales_2024 and sales_2025, are a series.
    const std::string letters = LettersOfName(field->name());
    std::string near;
    for (const std::string& name : known.field_names()) {
      if (!near.empty() || given.IsAlwaysGiven(prefix + name)) continue;
      const std::string other = LettersOfName(name);
      if (WithoutDigits(other) != WithoutDigits(letters) &&
          !NearestName(letters, {other}, kMostEdits).empty())
        near = name;
    }
    if (near.empty() || source.Declares(schema::RootOfPath(path))) continue;
    return InvalidInput("the input has the new column ", path, " and lacks ", prefix, near,
                        ", which looks like a slip; correct the name. If it is a new column, give ",
                        "the rows both, or name it in ", Option("schema"));
  }
  return Status::OK();
}

}  // namespace

MissingPaths MissingPaths::Of(const arrow::Schema& table, const GivenColumns& given,
                              const std::vector<std::string>& names) {
  MissingPaths missing;
  for (int i = 0; i < table.num_fields(); ++i) {
    const std::string& name = table.field(i)->name();
    const arrow::DataType& type = *table.field(i)->type();
    if (!names.empty() && std::ranges::count(names, name) == 0) continue;
    if (given.IsAlwaysGiven(name) && !LacksField(type, name, given)) continue;
    missing.roots.push_back(missing.nodes.size());
    missing.root_names.push_back(name);
    AddNodes(missing.nodes, type, name, i, given);
  }
  return missing;
}

Chunk MissingPaths::Spread(const Chunk& root_columns) const {
  Chunk values(nodes.size());
  for (size_t i = 0; i < roots.size(); ++i) values[roots[i]] = root_columns[i];
  for (size_t node = 0; node < nodes.size(); ++node) {
    const arrow::ArrayData& parent = *values[node];
    for (size_t child = node + 1; child < nodes[node].end; child = nodes[child].end)
      values[child] = parent.child_data[nodes[child].field]->Slice(parent.offset, parent.length);
  }
  return values;
}

Status CheckNoSlips(const arrow::Schema& before, const arrow::Schema& after,
                    const GivenColumns& given, const input::RowSource& source) {
  return CheckFieldsForSlips(before.fields(), after.fields(), "", given, source);
}

}  // namespace weir::write
