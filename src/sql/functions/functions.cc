#include "sql/functions/functions.h"

#include "base/text.h"

namespace weir::sql {

ExprPtr Apply(const Builder& builder, std::string_view name, Exprs operands) {
  static const Functions all = [] {
    Functions functions;
    for (const auto define : {DefineComparisons, DefineLogic, DefineArithmetic, DefineTextFunctions,
                              DefineTimeFunctions})
      define(functions);
    return functions;
  }();
  const auto found = all.find(name);
  if (found == all.end()) {
    for (const char* changing :
         {"now", "current_date", "current_timestamp", "rand", "random", "uuid"}) {
      if (name == changing)
        builder.Fail(
            "this is not supported, since its value changes when no table does; write a constant");
    }
    std::vector<std::string> known;
    for (const auto& [each, function] : all) known.push_back(each);
    builder.Fail(Concat("there is no function ", Quoted(name), DidYouMean(name, known),
                        "; docs/reference/sql.md lists those that there are"));
  }
  const auto& [least, most, make] = found->second;
  if (operands.size() < least || operands.size() > most) {
    const std::string range = least == most        ? ""
                              : most == kAnyNumber ? " or more"
                                                   : Concat(" to ", most);
    builder.Fail(Concat(name, " takes ", least, range, most == 1 ? " argument" : " arguments"));
  }
  return make(builder, std::move(operands));
}

ExprPtr Expect(const Builder& builder, const ExprPtr& operand, const TypePtr& type) {
  const arrow::DataType& given = *operand->type;
  const bool is_quoted = operand->kind == Expr::kConstant && given.id() == arrow::Type::STRING;
  const bool converts = given.id() == arrow::Type::NA || given.id() == type->id() || is_quoted ||
                        (IsWhole(given) && IsWhole(*type)) ||
                        (IsNumber(given) && type->id() == arrow::Type::DOUBLE) ||
                        (IsDateOrTimestamp(given) && IsDateOrTimestamp(*type));
  if (!converts) builder.Fail(Concat("this needs ", *type, " where it has ", given, "; CAST it"));
  return builder.Cast(operand, type);
}

void Define(Functions& all, std::string_view names, const arrow::DataTypeVector& operands,
            const TypePtr& result, const Kernel& kernel, size_t optional) {
  const std::vector<std::string> list = Split(names, ' ');
  const auto make = [=, name = list[0]](const Builder& builder, Exprs given) {
    for (size_t i = 0; i < given.size(); ++i) given[i] = Expect(builder, given[i], operands[i]);
    return builder.Call(name, result, std::move(given), kernel);
  };
  for (const std::string& name : list)
    all[name] = {operands.size() - optional, operands.size(), make};
}

}  // namespace weir::sql
