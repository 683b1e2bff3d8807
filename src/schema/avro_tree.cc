#include "schema/avro_tree.h"

#include <arrow/type.h>

#include <map>

#include "codec/avro/arrow_types.h"

namespace weir::schema {
namespace {

using NamedTypes = std::map<std::string, AvroTree>;

std::string Qualified(const std::string& space, const std::string& name) {
  return space.empty() || name.find('.') != std::string::npos ? name : space + "." + name;
}

std::string FullNameOf(const AvroTree& type) {
  return Qualified(type.at("namespace"), type.at("name"));
}

bool IsNamedType(const AvroTree& type) {
  if (!type.is_object()) return false;
  const AvroTree& kind = type.at("type");
  return kind == "record" || kind == "fixed" || kind == "enum";
}

template <typename Visit>
void ForEachInnerType(AvroTree& type, const Visit& visit) {
  if (type.is_array()) {
    for (AvroTree& branch : type) visit(branch);
  } else if (type.contains("fields")) {
    for (AvroTree& field : type["fields"]) visit(field.at("type"));
  } else if (type.contains("items") || type.contains("values")) {
    visit(type[type.contains("items") ? "items" : "values"]);
  }
}

void ExpandType(AvroTree& type, std::string space, NamedTypes& known) {
  if (type.is_string()) {
    auto found = known.find(Qualified(space, type));
    if (found == known.end()) found = known.find(type);
    if (found != known.end()) type = found->second;
    return;
  }
  const bool is_named = IsNamedType(type);
  if (is_named) {
    if (type.contains("namespace") && type["namespace"].is_string()) space = type["namespace"];
    const std::string full = Qualified(space, type.at("name"));
    const size_t dot = full.rfind('.');
    type["name"] = full.substr(dot + 1);
    type["namespace"] = space = dot == std::string::npos ? "" : full.substr(0, dot);
  }
  ForEachInnerType(type, [&](AvroTree& inner) { ExpandType(inner, space, known); });
  if (is_named) known[FullNameOf(type)] = type;
}

void CollapseType(AvroTree& type, NamedTypes& seen) {
  if (IsNamedType(type)) {
    const std::string name = type.at("name");
    for (int copy = 2; seen.contains(FullNameOf(type)); ++copy) {
      if (seen[FullNameOf(type)] == type) {
        type = FullNameOf(type);
        return;
      }
      type["name"] = Concat(name, "_", copy);
    }
    seen[FullNameOf(type)] = type;
  }
  ForEachInnerType(type, [&](AvroTree& inner) { CollapseType(inner, seen); });
}

AvroTree& ItemsOfType(AvroTree& type) {
  AvroTree* items = &type;
  if (type.contains("fields")) return type;
  ForEachInnerType(type, [&](AvroTree& inner) {
    if (inner != "null") items = &ItemsOfType(inner);
  });
  return *items;
}

}  // namespace

AvroTree ExpandAvro(std::string_view avro_json) {
  AvroTree root = AvroTree::parse(avro_json);
  NamedTypes known;
  ExpandType(root, "", known);
  return root;
}

std::string CollapseAvro(AvroTree root) {
  NamedTypes seen;
  CollapseType(root, seen);
  return root.dump();
}

AvroTree& ItemsOfField(AvroTree& field) { return ItemsOfType(field.at("type")); }

Result<AvroTree> NewFieldOf(const AvroTree& record, const std::shared_ptr<arrow::Field>& field) {
  ARROW_ASSIGN_OR_RAISE(const std::string text, avro::ToAvroJson(arrow::Schema({field}), "r", "s"));
  AvroTree entry = AvroTree::parse(text)["fields"][0];
  NameTypesAfter(entry, record);
  return entry;
}

void NameTypesAfter(AvroTree& field, const AvroTree& record) {
  const std::string name = field.at("name");
  AvroTree& items = ItemsOfField(field);
  if (!IsNamedType(items)) return;
  if (items["type"] == "fixed") items["namespace"] = FullNameOf(record) + "." + name;
  if (items["type"] != "record") return;
  items["name"] = name;
  items["namespace"] = FullNameOf(record);
  for (AvroTree& inner : items["fields"]) NameTypesAfter(inner, items);
}

}  // namespace weir::schema
