#include "spine/weighted/cursors.h"

#include <algorithm>

namespace weir::spine {
namespace {

constexpr size_t kFloorBytes = 64;
constexpr auto kHasHigherFloor = [](const auto* left, const auto* right) {
  return left->floor > right->floor;
};

void RestIfStored(const Run& run) {
  if (run.stored() != nullptr) run.stored()->Rest();
}

}  // namespace

WeightedScan::~WeightedScan() {
  for (const auto& run : runs_) RestIfStored(*run);
}

bool WeightedScan::Next() {
  if (std::exchange(is_paused_, false)) OrThrow(rows_.Resume());
  while (rows_.HasRow()) {
    key_ = rows_.winner().Key();
    weight_ = 0;
    do {
      const Run::Position& at = rows_.winner().at;
      weight_ = AddWeights(weight_, WeightsOf(*at.page)[at.row]);
      rows_.Pop();
    } while (rows_.HasRow() && rows_.winner().Key() == key_);
    if (weight_ != 0) return true;
  }
  return false;
}

void WeightedScan::Pause() {
  rows_.Pause();
  is_paused_ = true;
  OrThrow(CheckNotStopped());
}

bool Probe::Reader::MoveTo(int64_t row) {
  if (at.page != nullptr && row >= at.first_row && row < at.first_row + at.page->size()) {
    at.row = row - at.first_row;
    return true;
  }
  at = {.first_row = row};
  std::optional<Run::Position> found = OrThrow(run->Seek(row, {0, 0}));
  has_ended = !found;
  if (!found) return false;
  at = std::move(*found);
  keys = Strings(*at.page->rows[0]);
  return true;
}

Probe::Probe(const Runs& runs) : readers_(runs.size()) {
  for (size_t i = 0; i < runs.size(); ++i) {
    readers_[i].run = runs[i];
    waiting_.push_back(&readers_[i]);
  }
}

Probe::~Probe() {
  for (const Reader& reader : readers_) RestIfStored(*reader.run);
}

void Probe::Wait(Reader* reader) {
  if (reader->has_ended) return;
  if (reader->at.page != nullptr) reader->floor = reader->key().substr(0, kFloorBytes);
  waiting_.push_back(reader);
  std::ranges::push_heap(waiting_, kHasHigherFloor);
}

void Probe::Seek(std::string_view prefix, size_t index_length) {
  prefix_ = prefix;
  asked_.swap(active_);
  active_.clear();
  while (!waiting_.empty() && waiting_[0]->floor.compare(0, prefix.size(), prefix) <= 0) {
    std::ranges::pop_heap(waiting_, kHasHigherFloor);
    asked_.push_back(waiting_.back());
    waiting_.pop_back();
  }
  for (Reader* reader : asked_) {
    reader->matches = !reader->has_ended && Advance(*reader, index_length);
    reader->start = reader->row();
    reader->matches ? active_.push_back(reader) : Wait(reader);
  }
}

bool Probe::Advance(Reader& reader, size_t index_length) const {
  const auto is_in_page = [&] { return reader.keys[reader.at.page->size() - 1] >= prefix_; };
  int64_t from = reader.row();
  if (const auto& stored = reader.run->stored();
      stored && (reader.at.page == nullptr || !is_in_page())) {
    const std::optional<int64_t> located = OrThrow(stored->Locate(prefix_, index_length));
    if (!located) return false;
    from = std::max(from, *located);
  }
  for (; reader.MoveTo(from); from = reader.at.first_row + reader.at.page->size()) {
    if (!is_in_page()) continue;
    reader.at.row = reader.keys.Seek(prefix_, reader.at.row, reader.at.page->size());
    return reader.key().starts_with(prefix_);
  }
  return false;
}

void Probe::Rewind() {
  for (Reader* reader : active_) reader->matches = reader->MoveTo(reader->start);
}

bool Probe::Next() {
  do {
    const Reader* least = nullptr;
    for (Reader* reader : active_) {
      if (!reader->matches) continue;
      if (reader->at.page == nullptr) reader->MoveTo(reader->row());
      if (least == nullptr || reader->key() < least->key()) least = reader;
    }
    if (least == nullptr) return false;
    rest_ = least->key().substr(prefix_.size());
    weight_ = 0;
    for (Reader* reader : active_) {
      if (!reader->matches || (reader != least && reader->key().substr(prefix_.size()) != rest_))
        continue;
      weight_ = AddWeights(weight_, WeightsOf(*reader->at.page)[reader->at.row]);
      reader->matches = reader->MoveTo(reader->row() + 1) && reader->key().starts_with(prefix_);
    }
  } while (weight_ == 0);
  return true;
}

void Probe::Pause() {
  for (Reader& reader : readers_) {
    if (reader.at.is_resident) reader.at.page = nullptr;
  }
  OrThrow(CheckNotStopped());
}

}  // namespace weir::spine
