#pragma once

#include "columns/column_values.h"
#include "input/row_source.h"
#include "mirror/rows/layout.h"

namespace weir::mirror {

// Why rows cannot be given as the table stores them, so that it must be copied again.
struct Upset {
  std::string reason;              // Empty if there is none.
  std::optional<int> text_column;  // The number of one that must be stored as text from now on.
};

// What rows have beside the table's columns.
enum class Extras : uint8_t {
  kNone,
  kDeletes,  // `_hoodie_is_deleted`.
  kEvents,   // That, and a position and a note, for the fold.
};

// What the batches of one feed have in common.
struct FeedState {
  Upset upset;
  uint64_t events = 0;
};

// One batch of rows. What fails is thrown.
class RowBuilder {
 public:
  // `layout` and `feed` must outlive it.
  RowBuilder(const Layout& layout, Extras extras, const Context& context, FeedState& feed);

  const Layout& layout() const { return layout_; }
  ColumnWriter& column(size_t index) { return columns_[index]; }
  bool is_full() const { return bytes_ >= most_bytes_; }

  // A later event wins. One that changes a key has two rows: a delete, and an upsert.
  void BeginEvent() { ++feed_.events; }
  // Call it once each column has a value. `bytes` is about what those take.
  void EndRow(size_t bytes, bool deletes = false, std::string_view note = "");

  // Both fail, and leave the reason in the Upset.
  Status GiveUp(std::string reason);
  Status RefuseValue(size_t column);

  // Null if it has no rows. It cannot be used afterwards.
  std::shared_ptr<arrow::RecordBatch> Finish();

 private:
  const Layout& layout_;
  Extras extras_;
  FeedState& feed_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<ColumnWriter> columns_;
  int64_t least_row_bytes_;
  int64_t most_bytes_;
  int64_t rows_ = 0;
  int64_t bytes_ = 0;
};

// Adds rows until the builder is full, and then gives true; or until it has no more.
using RowProducer = std::function<Result<bool>(RowBuilder&)>;

// The rows of some producers, one after another.
class RowFeed : public input::RowSource {
 public:
  // `layout` must outlive it. `name` is for messages.
  RowFeed(const Layout& layout, Extras extras, std::string name, std::vector<RowProducer> producers)
      : layout_(layout),
        extras_(extras),
        name_(std::move(name)),
        producers_(std::move(producers)) {}

  // Null at the end.
  Result<std::shared_ptr<arrow::RecordBatch>> NextBatch(const Context& context);
  Result<std::optional<input::InputSplit>> NextSplit() override;

  const Upset& upset() const { return state_.upset; }

 private:
  Status Prepare(const Context& context, const input::InputExpectation& expectation) override;

  const Layout& layout_;
  Extras extras_;
  std::string name_;
  std::vector<RowProducer> producers_;
  size_t next_ = 0;
  const Context* context_ = nullptr;  // Until the split has been given.
  FeedState state_;
};

}  // namespace weir::mirror
