#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>

#include "base/errors.h"
#include "python/arguments.h"

namespace weir::python {
namespace {

constexpr const char* kSchemaName = "arrow_schema";
constexpr const char* kArrayName = "arrow_array";
constexpr const char* kStreamName = "arrow_array_stream";

template <typename Struct>
nb::capsule EmptyCapsule(const char* name) {
  return {new Struct{}, name, [](void* pointer) noexcept {
            const std::unique_ptr<Struct> held(static_cast<Struct*>(pointer));
            if (held->release != nullptr) held->release(held.get());
          }};
}

template <typename Struct>
Struct* Within(nb::handle capsule, const char* name) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), name);
  if (pointer == nullptr) throw nb::python_error();
  return static_cast<Struct*>(pointer);
}

class CapsuleReader : public arrow::RecordBatchReader {
 public:
  CapsuleReader(nb::handle pieces, Caller& caller) : pieces_(nb::iter(pieces)), caller_(caller) {}
  ~CapsuleReader() override { ReturnBorrowed(); }
  CapsuleReader(const CapsuleReader&) = delete;
  CapsuleReader& operator=(const CapsuleReader&) = delete;

  // Each batch has its own.
  std::shared_ptr<arrow::Schema> schema() const override { return arrow::schema({}); }

  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    *batch = nullptr;
    ARROW_RETURN_NOT_OK(caller_.Ask([this, batch] {
      ReturnBorrowed();
      std::shared_ptr<arrow::RecordBatch> fetched;
      ARROW_RETURN_NOT_OK(Fetch(fetched));
      if (fetched != nullptr) *batch = Borrow(*fetched);
      return Status::OK();
    }));
    return *batch == nullptr ? Status::OK() : (*batch)->Validate();
  }

 private:
  Status Fetch(std::shared_ptr<arrow::RecordBatch>& batch) {
    while (true) {
      if (stream_ != nullptr) {
        const WithoutGil producer_may_need_it;
        ARROW_RETURN_NOT_OK(stream_->ReadNext(&batch));
        has_given_ |= batch != nullptr;
        if (batch != nullptr) return Status::OK();
        const auto columns = std::exchange(stream_, nullptr)->schema();
        // A statement needs the columns even of a frame without rows.
        if (!has_given_) batch = arrow::RecordBatch::MakeEmpty(columns).ValueOr(nullptr);
        if (batch != nullptr) return Status::OK();
      }
      const nb::object piece = nb::steal(PyIter_Next(pieces_.ptr()));
      if (!piece.is_valid() && PyErr_Occurred() != nullptr) throw nb::python_error();
      if (!piece.is_valid()) return Status::OK();
      if (nb::isinstance<nb::tuple>(piece)) {
        return arrow::ImportRecordBatch(Within<ArrowArray>(piece[1], kArrayName),
                                        Within<ArrowSchema>(piece[0], kSchemaName))
            .Value(&batch);
      }
      auto* stream = Within<ArrowArrayStream>(piece, kStreamName);
      const WithoutGil producer_may_need_it;
      ARROW_ASSIGN_OR_RAISE(stream_, arrow::ImportRecordBatchReader(stream));
    }
  }

  nb::object pieces_;
  Caller& caller_;
  std::shared_ptr<arrow::RecordBatchReader> stream_;
  bool has_given_ = false;
};

}  // namespace

nb::capsule SchemaCapsule(const arrow::Schema& schema) {
  nb::capsule capsule = EmptyCapsule<ArrowSchema>(kSchemaName);
  Raise(arrow::ExportSchema(schema, Within<ArrowSchema>(capsule, kSchemaName)));
  return capsule;
}

nb::tuple BatchCapsules(const arrow::RecordBatch& batch) {
  const nb::capsule capsule = EmptyCapsule<ArrowArray>(kArrayName);
  Raise(arrow::ExportRecordBatch(batch, Within<ArrowArray>(capsule, kArrayName)));
  return nb::make_tuple(SchemaCapsule(*batch.schema()), capsule);
}

nb::capsule StreamCapsule(std::shared_ptr<arrow::RecordBatchReader> reader) {
  nb::capsule capsule = EmptyCapsule<ArrowArrayStream>(kStreamName);
  Raise(arrow::ExportRecordBatchReader(std::move(reader),
                                       Within<ArrowArrayStream>(capsule, kStreamName)));
  return capsule;
}

std::shared_ptr<arrow::Schema> SchemaOfCapsule(nb::handle capsule) {
  return Raise(
      InInputFile("the schema", arrow::ImportSchema(Within<ArrowSchema>(capsule, kSchemaName))));
}

std::shared_ptr<arrow::RecordBatchReader> ReadCapsules(nb::handle pieces, Caller& caller) {
  return std::make_shared<CapsuleReader>(pieces, caller);
}

}  // namespace weir::python
