#include "input/types/column_plan.h"

#include <arrow/type.h>

#include "base/text.h"
#include "codec/avro/arrow_types.h"
#include "input/names.h"
#include "schema/column_names.h"
#include "schema/stored_types.h"
#include "schema/table_schema.h"

namespace weir::input {
namespace {

using KnownType = std::shared_ptr<arrow::DataType>;

bool Lists(const std::vector<std::string>& paths, const std::string& path) {
  return std::ranges::count(paths, path) > 0;
}

// Keeps the fields that `paths` lead to or through.
arrow::FieldVector Prune(const arrow::FieldVector& fields, const std::string& prefix,
                         const std::vector<std::string>& paths) {
  arrow::FieldVector kept;
  for (const auto& field : fields) {
    const std::string path = prefix + field->name();
    if (Lists(paths, path)) {
      kept.push_back(field);
    } else if (const auto inner = Prune(field->type()->fields(), path + ".", paths);
               !inner.empty()) {
      kept.push_back(field->WithType(arrow::struct_(inner)));
    }
  }
  return kept;
}

bool IsAmong(const arrow::FieldVector& fields, const std::string& name,
             const std::string& spelling) {
  return FieldLike(fields, name) != nullptr || FieldLike(fields, spelling) != nullptr;
}

// Whether a column that was declared so may have become that.
bool Agrees(const arrow::DataType& declared, const arrow::DataType& stored) {
  using arrow::Type;
  if (declared.id() == Type::TIMESTAMP) return stored.id() == Type::TIMESTAMP;
  if (arrow::is_nested(declared.id())) return declared.id() == stored.id();
  if (declared.id() == Type::INT32 && stored.id() == Type::INT64) return true;
  return declared.Equals(stored) ||
         (arrow::is_numeric(declared.id()) && stored.id() == Type::DOUBLE);
}

class Planner {
 public:
  Planner(const ShapeGuess& seen, const PlanRequest& request)
      : request_(request), expected_(request.expected) {
    const auto shows = [&](DecimalMark mark) {
      return std::ranges::any_of(seen.fields(),
                                 [&](const auto& field) { return field->scalar().shows(mark); });
    };
    has_points_ = shows(DecimalMark::kPoint);
    doubts_points_ = shows(DecimalMark::kComma) || (request.has_semicolons && !has_points_);
    for (const auto& field : seen.fields()) {
      if (const TypeGuess::Sighting* word = field->scalar().odd_word())
        odd_words_[word->place] += ToLower(word->text).find("total") != std::string::npos ? 2 : 1;
    }
  }

  Result<RowPlan> Plan(const ShapeGuess& seen) {
    ARROW_ASSIGN_OR_RAISE(const KnownType known, request_.KnownRow());
    ARROW_RETURN_NOT_OK(CheckDeclaredAreSeen(seen));
    ARROW_RETURN_NOT_OK(PlanFields(result_.row, seen, known->fields(), "", false));
    return std::move(result_);
  }

 private:
  Status CheckDeclaredAreSeen(const ShapeGuess& seen) {
    std::vector<std::string> names;
    for (const auto& field : seen.fields()) names.push_back(schema::StoredName(field->spelling()));
    std::erase_if(names, [&](const std::string& name) {
      return FieldLike(request_.declared, name) != nullptr;
    });
    for (const auto& field : request_.declared) {
      const auto is_it = [&](const auto& other) {
        return schema::IsSameName(other->spelling(), field->name());
      };
      if (seen.fields().empty() || expected_.ignores_other_columns() ||
          std::ranges::any_of(seen.fields(), is_it) ||
          request_.given_elsewhere.Has(field->name()) ||
          (expected_.columns && FieldLike(expected_.columns->fields(), field->name()))) {
        continue;
      }
      for (const auto& [path, type] :
           schema::TypesByPath(expected_.columns ? *expected_.columns : arrow::Schema({}))) {
        if (!schema::IsSameName(path, field->name())) continue;
        return InvalidInput(Option("schema"), " gives types to whole columns; for ", path,
                            ", name ", schema::RootOfPath(path),
                            " as a struct<...> with all of its fields");
      }
      const std::string near = DidYouMean(field->name(), names);
      if (near.empty() && (request_.is_json || request_.is_stream)) {
        result_.warnings.push_back(Concat(Option("schema"), " names ", field->name(),
                                          ", which the input lacks; it is null"));
      } else {
        return InvalidInput(Option("schema"), " names ", field->name(), near,
                            ", but the input has no such column");
      }
    }
    return Status::OK();
  }

  static void AddChild(ColumnPlan& parent, ColumnPlan child) {
    for (const std::string& name : {child.spelling, child.name})
      parent.child_names.Add(name, static_cast<int>(parent.children.size()));
    parent.children.push_back(std::move(child));
  }

  // Those that were seen come first, in their order.
  Status PlanFields(ColumnPlan& plan, const ShapeGuess& seen, const arrow::FieldVector& known,
                    const std::string& prefix, bool is_pinned) {
    const bool is_row = &plan == &result_.row;
    const NameMatcher matcher(known, prefix, expected_);
    const arrow::Schema by_name(known);
    plan.takes_just_its_fields = expected_.ignores_other_columns();
    const auto add = [&](const ShapeGuess& guess, const std::string& name,
                         const std::string& spelling) {
      const auto field = by_name.GetFieldByName(name);
      ColumnPlan child{.name = name,
                       .spelling = spelling,
                       .was_seen = guess.spelling() == spelling,
                       .path = is_row || !plan.path.empty() ? prefix + name : ""};
      KnownType type = field != nullptr ? field->type() : nullptr;
      if (is_row && name == schema::kIsDeletedColumn) type = arrow::boolean();
      const bool is_new =
          field == nullptr ||
          (is_row && !(expected_.columns && expected_.columns->GetFieldByName(name)));
      if (is_row && schema::IsMetaColumn(name)) {
        child.form.type = arrow::null();
      } else {
        ARROW_RETURN_NOT_OK(
            PlanValue(child, guess, type, prefix + name,
                      is_row ? IsAmong(request_.declared, name, spelling) : is_pinned));
      }
      child.is_dropped =
          is_row && (schema::IsMetaColumn(name) || (guess.is_unnamed && child.form.has_no_values));
      if (is_new && name != spelling && child.form.type->id() != arrow::Type::NA)
        result_.remarks.push_back(RemarkOnName(prefix + spelling, prefix + name));
      AddChild(plan, std::move(child));
      return Status::OK();
    };
    for (const auto& guess : seen.fields()) {
      ARROW_RETURN_NOT_OK(
          add(*guess, matcher.NameOf(guess->spelling(), plan.children.size()), guess->spelling()));
    }
    for (const auto& field : known) {
      if (plan.FindChild(field->name()) >= 0) continue;
      if (plan.takes_just_its_fields) {
        plan.unseen_names.Add(field->name(), 0);
        continue;
      }
      ARROW_RETURN_NOT_OK(add(ShapeGuess(), field->name(), field->name()));
    }
    arrow::FieldVector fields;
    for (const ColumnPlan& child : plan.children)
      fields.push_back(arrow::field(child.name, child.form.type));
    plan.form.type = arrow::struct_(fields);
    return Status::OK();
  }

  Status PlanItems(ColumnPlan& plan, const ShapeGuess& seen, const KnownType& known,
                   const std::string& path, bool is_pinned) {
    const bool is_map = known != nullptr && known->id() == arrow::Type::MAP;
    KnownType item = known != nullptr ? known->field(0)->type() : nullptr;
    if (is_map) {
      plan.children.push_back({.form = {arrow::utf8()}});
      item = item->field(1)->type();
    }
    const ShapeGuess nothing;
    ColumnPlan& child = plan.children.emplace_back();
    ARROW_RETURN_NOT_OK(PlanValue(child, seen.fields().empty() ? nothing : *seen.fields()[0], item,
                                  path, is_pinned));
    plan.form.type =
        is_map ? arrow::map(arrow::utf8(), child.form.type) : arrow::list(child.form.type);
    return Status::OK();
  }

  Status PlanValue(ColumnPlan& plan, const ShapeGuess& seen, const KnownType& known,
                   const std::string& path, bool is_pinned) {
    using Shape = ShapeGuess::Shape;
    if (known != nullptr ? known->id() == arrow::Type::STRUCT : seen.shape() == Shape::kObject) {
      return PlanFields(plan, seen, known != nullptr ? known->fields() : arrow::FieldVector(),
                        path + ".", is_pinned);
    }
    if (known != nullptr ? known->num_fields() > 0 : seen.shape() == Shape::kArray)
      return PlanItems(plan, seen, known, path, is_pinned);

    const TypeGuess::Sighting* word = seen.scalar().odd_word();
    const bool is_identity = Lists(expected_.identity_paths, path);
    const bool may_grow = !is_pinned && !Lists(expected_.ordering_paths, path);
    const FormRules rules{.date_order = request_.options.date_order,
                          .decimal_mark = request_.options.decimal_mark,
                          .doubts_points = doubts_points_,
                          .has_points = has_points_,
                          .is_identity = is_identity,
                          .needs_zones = request_.needs_zones,
                          .passes_over_word = word != nullptr && odd_words_[word->place] > 1,
                          .was_guessed = !is_pinned && expected_.guessed_paths.contains(path) &&
                                         !FieldLike(request_.suggested, schema::RootOfPath(path)),
                          .may_become_long = may_grow,
                          .may_become_double = may_grow && !is_identity};
    ARROW_ASSIGN_OR_RAISE(const TypeGuess::Verdict verdict,
                          At("column " + path, seen.scalar().Decide(known, rules)));
    plan.form = verdict.form;
    const arrow::Type::type id = plan.form.type->id();
    if (plan.form.is_guessed && (arrow::is_numeric(id) || arrow::is_decimal(id)))
      result_.guessed_paths.insert(path);
    result_.is_provisional |= verdict.is_provisional;
    if (!verdict.warning.empty()) {
      result_.warnings.push_back(Concat("column ", path, " is read as strings, since ",
                                        verdict.warning, "; ", Option("schema"),
                                        " can give it another type"));
    }
    return Status::OK();
  }

  const PlanRequest& request_;
  const InputExpectation& expected_;
  bool doubts_points_ = false;
  bool has_points_ = false;
  // How many columns each line alone makes strings. With two, the line holds units or totals.
  std::map<std::string, int> odd_words_;
  RowPlan result_;
};

Result<arrow::FieldVector> FieldsOfAvro(std::string_view text) {
  ARROW_ASSIGN_OR_RAISE(const avro::SchemaPtr record, avro::ParseSchema(text));
  ARROW_ASSIGN_OR_RAISE(const auto schema, avro::ToArrowSchema(*record));
  return schema::StoredFields(schema->fields(), 0);
}

}  // namespace

Result<KnownType> PlanRequest::KnownRow() const {
  arrow::FieldVector fields = expected.columns ? expected.columns->fields() : arrow::FieldVector();
  if (expected.ignores_other_columns())
    return arrow::struct_(Prune(fields, "", expected.delete_paths));
  for (const auto* given : {&declared, &suggested}) {
    for (const auto& field : *given) {
      const auto stored = FieldLike(fields, field->name());
      if (stored == nullptr) {
        fields.push_back(field->WithName(NameMatcher({}, "", expected).NameOf(field->name(), 0)));
      } else if (given == &suggested && stored->type()->id() == arrow::Type::FLOAT &&
                 field->type()->id() == arrow::Type::DOUBLE &&
                 !FieldLike(declared, field->name())) {
        std::ranges::replace(fields, stored, stored->WithType(field->type()));
      } else if (given == &declared && !Agrees(*field->type(), *stored->type())) {
        if (!expected.MayRetype(stored->name(), *field->type())) {
          return InvalidInput(
              Option("schema"), " makes ", stored->name(), " ", *field->type(),
              ", but in the table it is ", *stored->type(), "; leave it out, or ",
              expected.replaces_all_rows ? "write to a new table" : "overwrite the whole table");
        }
        std::ranges::replace(fields, stored, stored->WithType(field->type()));
      }
    }
  }
  return arrow::struct_(fields);
}

Result<RowPlan> PlanRow(const ShapeGuess& seen, const PlanRequest& request) {
  return Planner(seen, request).Plan(seen);
}

Result<arrow::FieldVector> ParseDeclaredTypes(std::string_view text) {
  auto fields = Trim(text).starts_with('{') ? FieldsOfAvro(text) : sql::ParseNamesAndTypes(text);
  return fields.ok() ? fields : InvalidInput(Option("schema"), ": ", fields.status().message());
}

}  // namespace weir::input
