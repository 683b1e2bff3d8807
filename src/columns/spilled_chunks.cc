#include "columns/spilled_chunks.h"

#include <arrow/extension_type.h>

// A block is a list of 64-bit numbers, the first of which is how many there are, and then buffers,
// each padded to 8 bytes. Each column has the first position of its array and, where that is its
// own, the array: length, nulls, offset, the number of buffers, their sizes (-1 for none), and then
// its children. Only the process that wrote a block reads it, so there is no version.
namespace weir::inline columns {
namespace {

using arrow::ArrayData;
using TypePtr = std::shared_ptr<arrow::DataType>;

constexpr int64_t kWord = sizeof(int64_t);
// For a block's entry here and its page's in a run, in vectors that double.
constexpr int64_t kIndexEntryBytes = 80;

int64_t Padded(int64_t size) { return arrow::bit_util::RoundUpToMultipleOf8(size); }

class Encoder {
 public:
  explicit Encoder(const Chunk& chunk) {
    const std::vector<size_t> first = FirstPositions(chunk);
    for (size_t i = 0; i < chunk.size(); ++i) {
      numbers_.push_back(static_cast<int64_t>(first[i]));
      if (first[i] == i) Add(*chunk[i]);
    }
    numbers_[0] = std::ssize(numbers_);
    pieces_[0] = {reinterpret_cast<const char*>(numbers_.data()), numbers_.size() * kWord};
  }

  std::span<const std::string_view> pieces() const { return pieces_; }

 private:
  void Add(const ArrayData& array) {
    numbers_.insert(numbers_.end(),
                    {array.length, array.GetNullCount(), array.offset, std::ssize(array.buffers)});
    for (const auto& buffer : array.buffers) {
      numbers_.push_back(buffer ? buffer->size() : -1);
      if (buffer == nullptr) continue;
      pieces_.emplace_back(*buffer);
      const int64_t padding = Padded(buffer->size()) - buffer->size();
      if (padding > 0) pieces_.emplace_back("\0\0\0\0\0\0\0", padding);
    }
    for (const ColumnPtr& child : array.child_data) Add(*child);
  }

  std::vector<int64_t> numbers_ = {0};
  std::vector<std::string_view> pieces_ = {""};
};

// The block has passed its checksum, so it is trusted.
class Decoder {
 public:
  explicit Decoder(std::shared_ptr<arrow::Buffer> block)
      : block_(std::move(block)), numbers_(block_->data_as<int64_t>()), at_(Number() * kWord) {}

  Chunk TakeChunk(const arrow::DataTypeVector& types) {
    Chunk chunk(types.size());
    for (size_t i = 0; i < chunk.size(); ++i) {
      const auto first = static_cast<size_t>(Number());
      chunk[i] = first == i ? TakeArray(types[i]) : chunk[first];
    }
    return chunk;
  }

 private:
  int64_t Number() { return *numbers_++; }

  ColumnPtr TakeArray(const TypePtr& type) {
    auto array = std::make_shared<ArrayData>(type, Number());
    array->null_count = Number();
    array->offset = Number();
    array->buffers.resize(Number());
    for (auto& buffer : array->buffers) {
      const int64_t size = Number();
      if (size >= 0) buffer = SliceBuffer(block_, std::exchange(at_, at_ + Padded(size)), size);
    }
    const arrow::DataType* stored = type.get();
    while (stored->id() == arrow::Type::EXTENSION) {
      stored = static_cast<const arrow::ExtensionType*>(stored)->storage_type().get();
    }
    for (const auto& field : stored->fields())
      array->child_data.push_back(TakeArray(field->type()));
    return array;
  }

  std::shared_ptr<arrow::Buffer> block_;
  const int64_t* numbers_;
  int64_t at_;
};

}  // namespace

Status SpilledChunks::Append(const Chunk& chunk) {
  WEIR_ASSERT(types_.empty() || types_.size() == chunk.size());
  ARROW_RETURN_NOT_OK(index_memory_.Resize(static_cast<int64_t>(
      (chunk.size() * sizeof(TypePtr)) + ((blocks_.size() + 1) * kIndexEntryBytes))));
  while (types_.size() < chunk.size()) types_.push_back(chunk[types_.size()]->type);
  return blocks_.Append(Encoder(chunk).pieces());
}

Result<Chunk> SpilledChunks::Read(size_t index) const {
  ARROW_ASSIGN_OR_RAISE(auto block, blocks_.Read(index, work_->pool()));
  return Decoder(std::move(block)).TakeChunk(types_);
}

}  // namespace weir::inline columns
