// Positions and lengths are in characters, from 1.

#include <utf8proc.h>

#include "sql/functions/functions.h"

namespace weir::sql {
namespace {

using Text = std::string_view;

bool StartsCharacter(char c) { return (c & 0xC0) != 0x80; }
int64_t LengthOf(Text text) { return std::ranges::count_if(text, StartsCharacter); }

// Where the character after the first `count` starts.
size_t After(Text text, Int128 count) {
  size_t at = 0;
  for (; at < text.size() && (!StartsCharacter(text[at]) || count-- > 0); ++at) {
  }
  return at;
}

Text Substring(Text text, Int128 start, std::optional<Int128> length) {
  Int128 begin = start < 0 ? std::max<Int128>(LengthOf(text) + start, 0) : start - 1;
  Int128 end = length ? begin + *length : static_cast<Int128>(text.size());
  if (end < begin) std::swap(begin, end);
  text = text.substr(0, After(text, end));
  return text.substr(After(text, begin));
}

// `first` is the first of the 26 ASCII letters that `map` changes.
Kernel CaseMapper(utf8proc_int32_t (*map)(utf8proc_int32_t), char first) {
  return Strict([=](Operands in, int64_t row, ColumnWriter& out) {
    std::array<uint8_t, 256> piece;
    for (Text text = in[0].Text(row); !text.empty();) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
      int64_t at = 0;
      size_t used = 0;
      while (at < std::ssize(text) && used + 4 <= piece.size()) {
        if (utf8proc_int32_t code = bytes[at]; code < 0x80) {
          piece[used++] = bytes[at++] ^ (code >= first && code < first + 26 ? 0x20 : 0);
        } else {
          at += utf8proc_iterate(bytes + at, std::ssize(text) - at, &code);
          if (code < 0) Refuse("these bytes are not UTF-8 text");
          used += utf8proc_encode_char(map(code), &piece[used]);
        }
      }
      out.AppendText({reinterpret_cast<const char*>(piece.data()), used});
      text.remove_prefix(at);
    }
    out.EndValue();
  });
}

Kernel Trimmer(bool trims_start, bool trims_end) {
  return Strict([=](Operands in, int64_t row, ColumnWriter& out) {
    Text text = in[0].Text(row);
    const Text unwanted = in.size() > 1 ? in[1].Text(row) : " ";
    while (trims_start && !text.empty() &&
           unwanted.find(text.substr(0, After(text, 1))) != Text::npos) {
      text.remove_prefix(After(text, 1));
    }
    while (trims_end && !text.empty()) {
      size_t last = text.size() - 1;
      while (last > 0 && !StartsCharacter(text[last])) --last;
      if (unwanted.find(text.substr(last)) == Text::npos) break;
      text = text.substr(0, last);
    }
    out.Text(text);
  });
}

Kernel Padder(bool pads_start) {
  return Strict([=](Operands in, int64_t row, ColumnWriter& out) {
    constexpr int kLongest = 1 << 16;
    if (in[1].Exact(row) > kLongest)
      Refuse(Concat("a text can be padded to ", kLongest, " characters"));
    const Text text = in[0].Text(row).substr(0, After(in[0].Text(row), in[1].Exact(row)));
    const Text filler = in.size() > 2 ? in[2].Text(row) : " ";
    if (!pads_start) out.AppendText(text);
    for (Int128 missing = in[1].Exact(row) - LengthOf(text); missing > 0 && !filler.empty();
         missing -= LengthOf(filler)) {
      out.AppendText(filler.substr(0, After(filler, missing)));
    }
    out.Text(pads_start ? text : "");
  });
}

void Replace(Operands in, int64_t row, ColumnWriter& out) {
  Text text = in[0].Text(row);
  const Text from = in[1].Text(row);
  for (size_t at = 0; !from.empty() && (at = text.find(from)) != Text::npos;
       text.remove_prefix(at + from.size())) {
    out.AppendText(text.substr(0, at));
    out.AppendText(in[2].Text(row));
  }
  out.Text(text);
}

void SplitPart(Operands in, int64_t row, ColumnWriter& out) {
  Text text = in[0].Text(row);
  const Text separator = in[1].Text(row);
  std::vector<Text> parts;
  for (size_t at = 0; !separator.empty() && (at = text.find(separator)) != Text::npos;
       text.remove_prefix(at + separator.size())) {
    parts.push_back(text.substr(0, at));
  }
  parts.push_back(text);
  const Int128 place =
      in[2].Exact(row) < 0 ? std::ssize(parts) + in[2].Exact(row) : in[2].Exact(row) - 1;
  out.Text(place >= 0 && place < std::ssize(parts) ? parts[static_cast<size_t>(place)] : "");
}

ExprPtr Concatenate(const Builder& builder, Exprs operands, bool skips_nulls) {
  for (ExprPtr& operand : operands) operand = builder.Cast(operand, arrow::utf8());
  const auto join = [](Operands in, int64_t row, ColumnWriter& out) {
    for (const ColumnValues& part : in) out.AppendText(part.IsNull(row) ? "" : part.Text(row));
    out.EndValue();
  };
  if (!skips_nulls) return builder.Call("||", arrow::utf8(), std::move(operands), Strict(join));
  return builder.Call("concat", arrow::utf8(), std::move(operands),
                      ForAllRows([join](Operands in, int64_t rows, ColumnWriter& out) {
                        for (int64_t row = 0; row < rows; ++row) join(in, row, out);
                      }));
}

// Rewrites a pattern so that its escape character is a backslash.
void EscapeByBackslash(Operands in, int64_t row, ColumnWriter& out) {
  if (in[1].Text(row).size() != 1) Refuse("the escape must be one ASCII character");
  const char escape = in[1].Text(row)[0];
  bool is_escaped = false;
  for (const char& c : in[0].Text(row)) {
    const bool escapes = !is_escaped && c == escape;
    if (escapes || (!is_escaped && c == '\\')) out.AppendText("\\");
    if (!escapes) out.AppendText({&c, 1});
    is_escaped = escapes;
  }
  out.EndValue();
}

ExprPtr Like(const Builder& builder, Exprs in, bool in_any_case) {
  for (ExprPtr& operand : in) operand = Expect(builder, operand, arrow::utf8());
  // An escape character that is a letter has its case, so it is resolved before ILIKE drops that.
  if (in.size() > 2)
    in = {in[0], builder.Call("escape", arrow::utf8(), {in[1], in[2]}, Strict(EscapeByBackslash))};
  if (in_any_case) in = {Apply(builder, "lower", {in[0]}), Apply(builder, "lower", {in[1]})};
  Expr like{.kind = Expr::kCall, .type = arrow::boolean(), .name = "like", .operands = in};
  like.kernel = Strict([](Operands given, int64_t row, ColumnWriter& out) {
    out.Flag(IsLike(given[0].Text(row), given[1].Text(row)));
  });
  if (in[1]->kind != Expr::kConstant || in[1]->is_null()) return builder.Make(std::move(like));
  const Text pattern = ColumnValues(*in[1]->constant).Text(0);
  std::string prefix;
  bool has_wildcard = false;
  for (size_t at = 0; at < pattern.size(); ++at) {
    has_wildcard |= pattern[at] == '%' || pattern[at] == '_';
    if (pattern[at] == '\\') ++at;
    if (at == pattern.size()) builder.Fail("the pattern ends with its escape character");
    if (!has_wildcard) prefix += pattern[at];
  }
  if (!has_wildcard) return Apply(builder, "=", {in[0], builder.Text(prefix)});
  like.list = std::make_shared<ValueList>(std::vector<Value>{prefix});
  return builder.Make(std::move(like));
}

void DefineSearches(Functions& all) {
  const TypePtr& text = arrow::utf8();
  const TypePtr& flag = arrow::boolean();
  all["like"] = {2, 3, [](const Builder& b, Exprs in) { return Like(b, std::move(in), false); }};
  all["ilike"] = {2, 3, [](const Builder& b, Exprs in) { return Like(b, std::move(in), true); }};
  Define(all, "starts_with startswith", {text, text}, flag,
         Strict([](Operands in, int64_t row, ColumnWriter& out) {
           out.Flag(in[0].Text(row).starts_with(in[1].Text(row)));
         }));
  Define(all, "ends_with endswith", {text, text}, flag,
         Strict([](Operands in, int64_t row, ColumnWriter& out) {
           out.Flag(in[0].Text(row).ends_with(in[1].Text(row)));
         }));
  Define(all, "contains", {text, text}, flag,
         Strict([](Operands in, int64_t row, ColumnWriter& out) {
           out.Flag(in[0].Text(row).find(in[1].Text(row)) != Text::npos);
         }));
  Define(all, "instr strpos", {text, text}, arrow::int64(),
         Strict([](Operands in, int64_t row, ColumnWriter& out) {
           const size_t at = in[0].Text(row).find(in[1].Text(row));
           out.Exact(at == Text::npos ? 0 : LengthOf(in[0].Text(row).substr(0, at)) + 1);
         }));
}

}  // namespace

// After a mismatch, only the last % need take more of the text.
bool IsLike(Text text, Text pattern) {
  size_t at = 0;
  std::optional<std::pair<size_t, size_t>> retry;
  for (size_t next = 0; next < pattern.size() || at < text.size();) {
    const bool is_escaped = next < pattern.size() && pattern[next] == '\\';
    if (is_escaped && ++next == pattern.size())
      Refuse("the pattern ends with its escape character");
    const auto is = [&](char wildcard) {
      return !is_escaped && next < pattern.size() && pattern[next] == wildcard;
    };
    if (is('%')) {
      if (++next == pattern.size()) return true;
      retry = {at, next};
    } else if (at < text.size() && next < pattern.size() &&
               (is('_') || pattern[next] == text[at])) {
      at += is('_') ? After(text.substr(at), 1) : 1;
      ++next;
    } else if (retry && retry->first < text.size()) {
      retry->first += After(text.substr(retry->first), 1);
      const char wanted = pattern[retry->second];
      if (wanted != '%' && wanted != '_' && wanted != '\\')
        retry->first = std::min(text.find(wanted, retry->first), text.size());
      std::tie(at, next) = *retry;
    } else {
      return false;
    }
  }
  return true;
}

void DefineTextFunctions(Functions& all) {
  const TypePtr& text = arrow::utf8();
  const TypePtr& whole = arrow::int64();
  DefineSearches(all);
  all["||"] = {2, 2, [](const Builder& builder, Exprs in) {
                 return Concatenate(builder, std::move(in), false);
               }};
  all["concat"] = {1, kAnyNumber, [](const Builder& builder, Exprs in) {
                     return Concatenate(builder, std::move(in), true);
                   }};
  Define(all, "upper ucase", {text}, text, CaseMapper(utf8proc_toupper, 'a'));
  Define(all, "lower lcase", {text}, text, CaseMapper(utf8proc_tolower, 'A'));
  Define(all, "length char_length", {text}, whole,
         Strict([](Operands in, int64_t row, ColumnWriter& out) {
           out.Exact(LengthOf(in[0].Text(row)));
         }));
  Define(all, "substring substr", {text, whole, whole}, text,
         Strict([](Operands in, int64_t row, ColumnWriter& out) {
           out.Text(Substring(in[0].Text(row), in[1].Exact(row),
                              in.size() > 2 ? std::optional(in[2].Exact(row)) : std::nullopt));
         }),
         1);
  Define(all, "left", {text, whole}, text, Strict([](Operands in, int64_t row, ColumnWriter& out) {
           const Text value = in[0].Text(row);
           out.Text(value.substr(
               0, After(value, in[1].Exact(row) + (in[1].Exact(row) < 0 ? LengthOf(value) : 0))));
         }));
  Define(all, "right", {text, whole}, text, Strict([](Operands in, int64_t row, ColumnWriter& out) {
           const Text value = in[0].Text(row);
           out.Text(value.substr(
               After(value, (in[1].Exact(row) < 0 ? 0 : LengthOf(value)) - in[1].Exact(row))));
         }));
  Define(all, "trim", {text, text}, text, Trimmer(true, true), 1);
  Define(all, "ltrim", {text, text}, text, Trimmer(true, false), 1);
  Define(all, "rtrim", {text, text}, text, Trimmer(false, true), 1);
  Define(all, "lpad", {text, whole, text}, text, Padder(true), 1);
  Define(all, "rpad", {text, whole, text}, text, Padder(false), 1);
  Define(all, "replace", {text, text, text}, text, Strict(Replace));
  Define(all, "split_part", {text, text, whole}, text, Strict(SplitPart));
}

}  // namespace weir::sql
