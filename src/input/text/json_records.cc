#include "input/text/json_values.h"
#include "input/text/text_records.h"

namespace weir::input {
namespace {

class JsonRecords : public TextRecords {
 public:
  JsonRecords(const TextBlock& block, Unwrapper unwrap, MemoryBudget& budget)
      : rest_(block.text),
        framing_(block.layout->json),
        unwrap_(std::move(unwrap)),
        parser_memory_(budget) {}

  bool Next() override {
    const std::optional<std::string_view> record = TakeJsonRecord(rest_, framing_);
    record_ = record.value_or("");
    return record.has_value();
  }

  std::string_view text() const override { return record_; }

  Status Observe(ShapeGuess& row, const Whereabouts& where) override {
    return ForEachRow([&](std::string_view json) { return ObserveJsonRow(json, row, where); });
  }

  Result<std::vector<const ColumnPlan*>> ColumnsOf(const ColumnPlan& row) const override {
    std::vector<const ColumnPlan*> all;
    all.reserve(row.children.size());
    for (const ColumnPlan& column : row.children) all.push_back(&column);
    return all;
  }

  Status AppendTo(TextColumn& rows, const Whereabouts& /*where*/) override {
    return ForEachRow([&](std::string_view json) { return AppendJsonRow(json, rows); });
  }

 private:
  template <typename Visit>
  Status ForEachRow(const Visit& visit) {
    if (record_.size() > kSmallJsonBytes || parser_memory_.bytes() > 0) {
      // simdjson's index and its copy of the strings, and the unwrapped rows.
      const int64_t copies = record_.size() > kSmallJsonBytes ? (unwrap_ ? 5 : 3) : 0;
      ARROW_RETURN_NOT_OK(parser_memory_.Resize(copies * std::ssize(record_)));
      unwrapped_ = std::string();
    }
    if (!unwrap_) return visit(record_);
    unwrapped_.clear();
    ARROW_RETURN_NOT_OK(unwrap_(record_, unwrapped_));
    const size_t size = unwrapped_.size();
    unwrapped_.append(TextBlock::kPadding, ' ');
    std::string_view rows(unwrapped_.data(), size);
    while (const auto row = TakeJsonRecord(rows, JsonFraming::kLines))
      ARROW_RETURN_NOT_OK(visit(*row));
    return Status::OK();
  }

  std::string_view rest_;
  JsonFraming framing_;
  Unwrapper unwrap_;
  Reservation parser_memory_;
  std::string_view record_;
  std::string unwrapped_;
};

}  // namespace

std::unique_ptr<TextRecords> JsonRecordsOf(const TextBlock& block, Unwrapper unwrap,
                                           MemoryBudget& budget) {
  return std::make_unique<JsonRecords>(block, std::move(unwrap), budget);
}

}  // namespace weir::input
