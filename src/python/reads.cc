#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <nanobind/stl/pair.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "api/lake.h"
#include "engine/profiled_reader.h"
#include "python/sources.h"

namespace weir::python {
namespace {

using ReaderPtr = std::shared_ptr<arrow::RecordBatchReader>;

using TextPairs = std::vector<std::pair<std::string, std::string>>;

struct Schema {
  std::shared_ptr<arrow::Schema> schema;
};

struct Batch {
  std::shared_ptr<arrow::RecordBatch> rows;
};

// It outlives its stream without keeping that one's threads and memory.
struct LiveProfile {
  std::shared_ptr<const Profiler> profiler;
  uint64_t forks = ForkCount();

  // In a forked child, a thread that is gone may hold the profiler's lock.
  std::string Report() const {
    return api::JsonLine(api::ToJson(forks == ForkCount() ? profiler->Stages() : Profile()));
  }
};

// Python raises it at its next chance.
void RaiseLater(const nb::python_error& error) {
  const auto raise = [](void* kept) {
    const nb::object exception = nb::steal(static_cast<PyObject*>(kept));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
    return -1;
  };
  Py_AddPendingCall(raise, error.value().inc_ref().ptr());
}

// One pass over the rows of a read or a query.
class Stream : public arrow::RecordBatchReader {
 public:
  // `prepare` is called with the GIL, and gives what opens the reader without it.
  template <typename Prepare>
  static std::shared_ptr<Stream> Open(const Prepare& prepare) {
    // In a forked child, its threads are not there to be joined.
    std::shared_ptr<Stream> stream(new Stream, [](Stream* done) {
      if (done->forks_ == ForkCount()) delete done;
    });
    const auto open = prepare(stream->caller_);
    Raise(stream->caller_.Run([&] {
      ARROW_ASSIGN_OR_RAISE(stream->reader_, open());
      stream->caller_.CloseAtExit(stream->reader_);
      return Status::OK();
    }));
    return stream;
  }

  std::shared_ptr<arrow::Schema> schema() const override { return reader_->schema(); }

  LiveProfile profile() const { return {engine::ProfilerOf(*reader_)}; }

  // Python's threads may share an iterator, and then take turns.
  Batch NextBatch() {
    Batch batch;
    Raise(CheckProcess());
    std::unique_lock turn(turn_, std::defer_lock);
    if (!turn.try_lock()) {
      const WithoutGil holder_needs_it;
      turn.lock();
    }
    Raise(caller_.Run([&] { return reader_->ReadNext(&batch.rows); }));
    if (batch.rows == nullptr) throw nb::stop_iteration();
    return batch;
  }

  // For other libraries, on any thread. Only the main one has signals to see to, and only it can be
  // sure that the GIL's holder is not waiting for it.
  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override {
    ARROW_RETURN_NOT_OK(CheckProcess());
    const std::function<Status()> read = [&] { return reader_->ReadNext(batch); };
    if (gettid() != getpid()) return caller_.RunPlainly(read);
    const nb::gil_scoped_acquire gil;
    try {
      return caller_.Run(read);
    } catch (const nb::python_error& error) {
      RaiseLater(error);
      return Status::Cancelled("interrupted");
    }
  }

 private:
  static pid_t gettid() { return static_cast<pid_t>(syscall(SYS_gettid)); }  // glibc 2.28 lacks it.

  Status CheckProcess() const {
    if (forks_ == ForkCount()) return Status::OK();
    return InvalidInput("this stream was begun before the process forked; read the rows again");
  }

  const uint64_t forks_ = ForkCount();
  std::mutex turn_;  // It orders the calls of NextBatch, and guards no member.
  Caller caller_;
  ReaderPtr reader_;
};

// nanobind keeps an object in its own memory, which would not outlive Python's reference.
struct StreamHandle {
  std::shared_ptr<Stream> stream;
};

StreamHandle OpenRead(const nb::dict& table, const nb::dict& read) {
  return {Stream::Open([&](const Caller& caller) {
    return [place = Place(table, caller), part = ReadPartOf(read)]() -> Result<ReaderPtr> {
      ARROW_ASSIGN_OR_RAISE(const Table opened, place.Open());
      return distributed::OpenPart(opened, part);
    };
  })};
}

// Planning the query reads all of its inputs.
StreamHandle OpenQuery(const std::string& sql, const std::map<std::string, nb::dict>& tables,
                       const nb::dict& given) {
  const InputOptions options = RequestOf(given, api::CommandsOf(api::Command::kQuery)).input;
  return {Stream::Open([&](Caller& caller) {
    return [named = std::make_shared<GivenSources>(tables, options, caller),
            &sql]() -> Result<ReaderPtr> {
      ARROW_ASSIGN_OR_RAISE(const api::SqlSources sources, named->Open());
      return RunQuery(sql, sources.tables, sources.inputs);
    };
  })};
}

Schema SchemaOfTable(const nb::dict& table) {
  Caller caller;
  Schema found;
  RunOn(table, caller, [&](const Table& opened) -> Result<api::Report> {
    ARROW_ASSIGN_OR_RAISE(const api::TableOutline outline, api::OutlineOf(opened));
    found.schema = outline.schema;
    return api::Report();
  });
  return found;
}

std::optional<std::string> NextSinceOf(const Schema& self) {
  const auto& metadata = self.schema->metadata();
  if (metadata == nullptr || !metadata->Contains(kNextSinceKey)) return std::nullopt;
  return *metadata->Get(kNextSinceKey);
}

TextPairs ColumnsOfSchema(const Schema& self) {
  TextPairs columns;
  for (const auto& field : self.schema->fields())
    columns.emplace_back(field->name(), field->type()->ToString());
  return columns;
}

TextPairs MetadataOf(nb::handle capsule) {
  const auto metadata = SchemaOfCapsule(capsule)->metadata();
  TextPairs pairs;
  for (int64_t i = 0; metadata != nullptr && i < metadata->size(); ++i)
    pairs.emplace_back(metadata->key(i), metadata->value(i));
  return pairs;
}

}  // namespace

void BindReads(nb::module_& module) {
  nb::class_<Schema>(module, "Schema")
      .def("__arrow_c_schema__", [](const Schema& self) { return SchemaCapsule(*self.schema); })
      .def("columns", ColumnsOfSchema)
      .def("next_since", NextSinceOf);
  nb::class_<Batch>(module, "Batch")
      .def(
          "__arrow_c_array__",
          [](const Batch& self, nb::handle /*requested*/) { return BatchCapsules(*self.rows); },
          nb::arg("requested_schema").none() = nb::none());
  nb::class_<LiveProfile>(module, "LiveProfile").def("report", &LiveProfile::Report);
  nb::class_<StreamHandle>(module, "Stream")
      .def("schema", [](const StreamHandle& self) { return Schema{self.stream->schema()}; })
      .def("profile", [](const StreamHandle& self) { return self.stream->profile(); })
      .def("__iter__", [](nb::handle self) { return nb::borrow(self); })
      .def("__next__", [](const StreamHandle& self) { return self.stream->NextBatch(); })
      .def("capsule", [](const StreamHandle& self) { return StreamCapsule(self.stream); });
  module.def("open_read", OpenRead);
  module.def("open_query", OpenQuery);
  module.def("metadata_of", MetadataOf);
  module.def("schema", SchemaOfTable);
}

}  // namespace weir::python
