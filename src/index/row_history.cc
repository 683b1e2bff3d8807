#include "index/row_history.h"

namespace weir::index {

Result<PoolVector<RowHistory>> FindHistories(const Context& context, const Chunk& incoming,
                                             const KeyStates& found, KeyCursor& unordered_deletes,
                                             const RememberedDeletes* remembered,
                                             const std::string& partition) {
  auto histories = MakePoolVector<RowHistory>(context.pool(), RowCount(incoming));
  const Strings keys(*incoming[hudi::kKeyColumn]);
  for (uint32_t row = 0; row < histories.size(); ++row) {
    ARROW_ASSIGN_OR_RAISE(histories[row].follows_erase, unordered_deletes.Has(keys[row]));
  }
  if (remembered == nullptr) return histories;
  auto inserts = MakePoolVector<uint32_t>(context.pool());
  auto state = found.states.begin();
  for (uint32_t row = 0; row < histories.size(); ++row) {
    bool is_live = false;
    for (; state != found.states.end() && state->key == row; ++state) is_live |= state->live;
    if (!hudi::IsDelete(hudi::OpsOf(incoming)[row]) && (!is_live || histories[row].follows_erase))
      inserts.push_back(row);
  }
  WEIR_ASSERT(state == found.states.end());
  ARROW_RETURN_NOT_OK(remembered->KeepLate(partition, incoming, inserts));
  for (const uint32_t row : inserts) histories[row].is_late = true;
  return histories;
}

}  // namespace weir::index
