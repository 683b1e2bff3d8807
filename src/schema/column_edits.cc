#include "schema/column_edits.h"

#include <arrow/type.h>

#include "base/text.h"
#include "schema/avro_tree.h"
#include "schema/column_names.h"
#include "schema/stored_types.h"

namespace weir::schema {
namespace {

using EditKind = ColumnEdit::Kind;

// While a schema is edited, each old field has its index under this key.
constexpr const char* kOriginKey = "weir.origin";

std::string PrefixOf(const std::string& path) { return path.substr(0, path.rfind('.') + 1); }

// What its lists and maps hold, or else the type itself.
const arrow::DataType& ItemsOf(const arrow::DataType& type) {
  const arrow::DataType* items = &type;
  while (items->id() == arrow::Type::LIST || items->id() == arrow::Type::MAP) {
    const auto& item = items->field(0)->type();
    items = items->id() == arrow::Type::MAP ? item->field(1)->type().get() : item.get();
  }
  return *items;
}

struct FoundField {
  std::string path;
  std::shared_ptr<arrow::Field> field;
};

Result<FoundField> FindField(const arrow::Schema& schema, const std::string& typed) {
  FoundField found;
  arrow::FieldVector fields = schema.fields();
  for (const std::string& name : Split(typed, '.')) {
    const int index = NameIndex(arrow::Schema(fields).field_names()).Find(name);
    if (index < 0) {
      found = {};
      break;
    }
    found.field = fields[index];
    found.path += (found.path.empty() ? "" : ".") + found.field->name();
    fields = ItemsOf(*found.field->type()).fields();
  }
  if (found.field != nullptr) return found;
  if (const int index = NameIndex(schema.field_names()).Find(typed); index >= 0)
    return FoundField{schema.field(index)->name(), schema.field(index)};
  std::vector<std::string> known;
  for (const auto& [path, type] : TypesByPath(schema)) known.push_back(path);
  return InvalidInput("the table has no column ", Quoted(typed), DidYouMean(typed, known));
}

// The field as a table would store it under `prefix`.
Result<std::shared_ptr<arrow::Field>> NewField(const std::string& prefix, const std::string& typed,
                                               const std::shared_ptr<arrow::DataType>& type) {
  const std::string name = StoredName(typed);
  if (name.empty()) return InvalidInput(Quoted(typed), " cannot be the name of a column");
  const auto depth = static_cast<int>(std::ranges::count(prefix, '.'));
  ARROW_ASSIGN_OR_RAISE(const auto fields, StoredFields({arrow::field(name, type)}, depth));
  if (fields.empty()) return InvalidInput("Hudi reserves the name ", name, "; choose another");
  return fields[0];
}

Status CheckRetype(const std::string& path, const arrow::DataType& from,
                   const arrow::DataType& to) {
  if (from.id() == arrow::Type::STRUCT && to.id() == arrow::Type::STRUCT) {
    return InvalidInput("column ", path, " holds a struct; change its fields one by one, such as ",
                        path, ".", from.field(0)->name());
  }
  if (from.num_fields() + to.num_fields() == 0) return Status::OK();
  if (from.id() != to.id()) {
    return InvalidInput("column ", path, " cannot change from ", from, " to ", to,
                        "; add a new column, fill it, and drop this one");
  }
  const auto item = [](const arrow::DataType& type) {
    const auto& inner = type.field(0)->type();
    return type.id() == arrow::Type::MAP ? inner->field(1)->type() : inner;
  };
  return CheckRetype(path, *item(from), *item(to));
}

// Spells the edit as the table does. Returns false if it changes nothing.
Result<bool> ResolveEdit(const arrow::Schema& schema, ColumnEdit& edit) {
  ARROW_ASSIGN_OR_RAISE(const FoundField found, FindField(schema, edit.path));
  const std::string typed_prefix = PrefixOf(std::exchange(edit.path, found.path));
  if (edit.kind == EditKind::kRetype) {
    ARROW_RETURN_NOT_OK(CheckRetype(edit.path, *found.field->type(), *edit.type));
    return !ItemsOf(*found.field->type()).Equals(ItemsOf(*edit.type));
  }
  if (edit.kind == EditKind::kDrop) return true;
  if (edit.new_name.starts_with(typed_prefix)) edit.new_name.erase(0, typed_prefix.size());
  if (edit.new_name.find('.') != std::string::npos) {
    return InvalidInput("column ", edit.path, " cannot move into or out of a struct; give it a ",
                        "name without a dot");
  }
  ARROW_ASSIGN_OR_RAISE(const auto field,
                        NewField(PrefixOf(edit.path), edit.new_name, arrow::utf8()));
  edit.new_name = field->name();
  return edit.new_name != found.field->name();
}

Status CheckCompatible(const ColumnEdit& one, const ColumnEdit& other) {
  const bool clash = (one.kind == other.kind && one.path == other.path) ||
                     (one.kind == EditKind::kDrop && IsWithin(other.path, one.path)) ||
                     (other.kind == EditKind::kDrop && IsWithin(one.path, other.path));
  if (!clash) return Status::OK();
  return InvalidInput("it cannot both ", one.Describe(), " and ", other.Describe());
}

Status CheckNamesDiffer(const AvroTree& fields, const std::string& prefix) {
  std::set<std::string> seen;
  for (const AvroTree& field : fields) {
    const std::string name = field.at("name");
    if (seen.insert(ToLower(name)).second) continue;
    return InvalidInput("the table would have two columns named ", prefix, name,
                        ", if case is ignored as in Spark");
  }
  return Status::OK();
}

// Makes all edits but additions, in one pass, so that each finds its field by the old path.
class FieldEditor {
 public:
  FieldEditor(EditedSchema& result, GuessedPaths guessed)
      : result_(result), old_guessed_(std::move(guessed)) {}

  Status Edit(AvroTree& record, const std::string& old_prefix, const std::string& new_prefix) {
    AvroTree kept = AvroTree::array();
    for (int index = 0; AvroTree field : record.at("fields")) {
      field[kOriginKey] = index++;
      const std::string old_path = old_prefix + field.at("name").get<std::string>();
      if (Find(EditKind::kDrop, old_path) != nullptr) {
        result_.touched.insert(old_path);
        continue;
      }
      const ColumnEdit* rename = Find(EditKind::kRename, old_path);
      const ColumnEdit* retype = Find(EditKind::kRetype, old_path);
      if (rename != nullptr) {
        field["name"] = rename->new_name;
        NameTypesAfter(field, record);
      }
      const std::string name = field.at("name");
      if (rename != nullptr || retype != nullptr)
        result_.touched.insert({old_path, new_prefix + name});
      if (retype != nullptr) {
        ARROW_RETURN_NOT_OK(Retype(field, record, *retype->type));
      } else if (old_guessed_.contains(old_path)) {
        guessed_.insert(new_prefix + name);
      }
      if (AvroTree& items = ItemsOfField(field); items.contains("fields"))
        ARROW_RETURN_NOT_OK(Edit(items, old_path + ".", new_prefix + name + "."));
      kept.push_back(std::move(field));
    }
    if (kept.empty()) {
      return InvalidInput(
          old_prefix.empty() ? "the table" : old_prefix.substr(0, old_prefix.size() - 1),
          " would have no columns left; keep one", old_prefix.empty() ? "" : ", or drop all of it");
    }
    record["fields"] = std::move(kept);
    return CheckNamesDiffer(record["fields"], new_prefix);
  }

  const GuessedPaths& guessed() const { return guessed_; }

 private:
  const ColumnEdit* Find(EditKind kind, const std::string& path) const {
    const auto found = std::ranges::find_if(result_.edits, [&](const ColumnEdit& edit) {
      return edit.kind == kind && edit.path == path;
    });
    return found == result_.edits.end() ? nullptr : &*found;
  }

  static Status Retype(AvroTree& field, const AvroTree& record, const arrow::DataType& type) {
    const auto items = arrow::field(field.at("name"), ItemsOf(type).GetSharedPtr(), false);
    ARROW_ASSIGN_OR_RAISE(const AvroTree fresh, NewFieldOf(record, items));
    ItemsOfField(field) = fresh.at("type");
    if (field.contains("default") && !field["default"].is_null()) field.erase("default");
    return Status::OK();
  }

  EditedSchema& result_;
  GuessedPaths old_guessed_;
  GuessedPaths guessed_;
};

// `columns` are those of `root` before any addition.
Status AddField(AvroTree& root, const arrow::Schema& columns, ColumnEdit& edit) {
  const std::string typed_prefix = PrefixOf(edit.path);
  std::string prefix;
  AvroTree* record = &root;
  if (!typed_prefix.empty()) {
    ARROW_ASSIGN_OR_RAISE(const FoundField parent,
                          FindField(columns, typed_prefix.substr(0, typed_prefix.size() - 1)));
    if (ItemsOf(*parent.field->type()).id() != arrow::Type::STRUCT)
      return InvalidInput("column ", parent.path, " holds no struct, so it cannot get a field");
    for (const std::string& name : Split(parent.path, '.')) {
      AvroTree& fields = record->at("fields");
      record = &ItemsOfField(*std::find_if(fields.begin(), fields.end(), [&](const AvroTree& each) {
        return each.at("name") == name;
      }));
    }
    prefix = parent.path + ".";
  }
  ARROW_ASSIGN_OR_RAISE(const auto field,
                        NewField(prefix, edit.path.substr(typed_prefix.size()), edit.type));
  edit.path = prefix + field->name();
  ARROW_ASSIGN_OR_RAISE(AvroTree entry, NewFieldOf(*record, field));
  record->at("fields").push_back(std::move(entry));
  return CheckNamesDiffer(record->at("fields"), prefix);
}

std::vector<FieldOrigin> TakeOrigins(AvroTree& record) {
  std::vector<FieldOrigin> origins;
  for (AvroTree& field : record.at("fields")) {
    FieldOrigin& origin = origins.emplace_back(FieldOrigin{field.value(kOriginKey, -1)});
    field.erase(kOriginKey);
    if (AvroTree& items = ItemsOfField(field); items.contains("fields"))
      origin.fields = TakeOrigins(items);
  }
  return origins;
}

// As users write it.
std::string TypeText(const arrow::DataType& type) {
  if (type.id() == arrow::Type::LIST) return "array<" + TypeText(*type.field(0)->type()) + ">";
  if (type.id() == arrow::Type::MAP)
    return "map<string, " + TypeText(*type.field(0)->type()->field(1)->type()) + ">";
  if (type.id() == arrow::Type::STRUCT) {
    std::vector<std::string> fields;
    for (const auto& field : type.fields())
      fields.push_back(field->name() + " " + TypeText(*field->type()));
    return "struct<" + Join(fields, ", ") + ">";
  }
  if (type.id() == arrow::Type::DECIMAL128)
    return "decimal" + type.ToString().substr(type.name().size());
  const std::map<arrow::Type::type, std::string> words = {
      {arrow::Type::INT32, "int"},    {arrow::Type::INT64, "long"},
      {arrow::Type::DATE32, "date"},  {arrow::Type::TIMESTAMP, "timestamp"},
      {arrow::Type::BOOL, "boolean"}, {arrow::Type::BINARY, "bytes"}};
  return words.contains(type.id()) ? words.at(type.id()) : type.ToString();
}

}  // namespace

std::string ColumnEdit::Describe() const {
  if (kind == Kind::kDrop) return "drop " + path;
  if (kind == Kind::kRename) return Concat("rename ", path, " to ", new_name);
  return kind == Kind::kAdd ? Concat("add ", path, " as ", TypeText(*type))
                            : Concat("change ", path, " to ", TypeText(*type));
}

bool IsWithin(std::string_view path, std::string_view outer) {
  return path.starts_with(outer) && (path.size() == outer.size() || path[outer.size()] == '.');
}

Result<EditedSchema> EditSchema(const TableSchema& schema, std::vector<ColumnEdit> edits) {
  EditedSchema result;
  for (ColumnEdit& edit : edits) {
    if (edit.kind == EditKind::kAdd) continue;
    ARROW_ASSIGN_OR_RAISE(const bool changes, ResolveEdit(*schema.data, edit));
    for (const ColumnEdit& other : result.edits) ARROW_RETURN_NOT_OK(CheckCompatible(other, edit));
    if (changes) result.edits.push_back(edit);
  }
  AvroTree root = ExpandAvro(schema.data_avro);
  const std::optional<GuessedPaths> guessed = GuessedPathsOf(*schema.data);
  FieldEditor editor(result, guessed.value_or(GuessedPaths()));
  ARROW_RETURN_NOT_OK(editor.Edit(root, "", ""));
  ARROW_ASSIGN_OR_RAISE(const TableSchema edited, TableSchema::FromAvro(CollapseAvro(root)));
  for (ColumnEdit& edit : edits) {
    if (edit.kind != EditKind::kAdd) continue;
    ARROW_RETURN_NOT_OK(AddField(root, *edited.data, edit));
    result.edits.push_back(edit);
  }
  result.origins = TakeOrigins(root);
  ARROW_ASSIGN_OR_RAISE(result.schema, TableSchema::FromAvro(CollapseAvro(root)));
  if (guessed) {
    ARROW_ASSIGN_OR_RAISE(result.schema, result.schema.WithGuessedPathsOf(*WithGuessedPaths(
                                             *result.schema.data, editor.guessed())));
  }
  return result;
}

}  // namespace weir::schema
