#include "mirror/selection.h"

#include <format>

#include "base/text.h"

namespace weir::mirror {
namespace {

std::string EscapedForPath(std::string_view name) {
  std::string escaped;
  for (const unsigned char letter : name) {
    const bool is_plain =
        letter >= 0x80 || std::isalnum(letter) != 0 || letter == '_' || letter == '-';
    escaped +=
        is_plain ? std::string(1, static_cast<char>(letter)) : std::format("%{:02X}", letter);
  }
  return escaped;
}

// As in SQL, a name may be in any case or in quotes, and need not have its schema.
std::vector<ListedTable> TablesNamed(std::string typed, const std::vector<ListedTable>& all) {
  const auto find = [&](const auto& matches) {
    std::vector<ListedTable> found;
    std::ranges::copy_if(all, std::back_inserter(found), matches);
    return found;
  };
  std::vector<ListedTable> found =
      find([&](const auto& each) { return each.full_name() == typed; });
  std::erase(typed, '"');
  for (const bool folds : {false, true}) {
    const auto is = [&](const std::string& name, const std::string& wanted) {
      return folds ? ToLower(name) == ToLower(wanted) : name == wanted;
    };
    for (const std::string& full : {typed, "public." + typed}) {
      if (found.empty()) found = find([&](const auto& each) { return is(each.full_name(), full); });
    }
    if (found.empty()) found = find([&](const auto& each) { return is(each.name, typed); });
  }
  return found;
}

Status RefuseName(const std::string& typed, const std::vector<ListedTable>& found,
                  const std::vector<ListedTable>& all) {
  std::vector<std::string> names;
  for (const ListedTable& table : found.empty() ? all : found)
    names.push_back(found.empty() && typed.find('.') == std::string::npos ? table.name
                                                                          : table.full_name());
  if (!found.empty())
    return InvalidInput(Quoted(typed), " may be ", Join(names, " or "), "; name one");
  return InvalidInput("the database has no table ", Quoted(typed), DidYouMean(typed, names));
}

}  // namespace

Selection Selection::Of(const std::vector<std::string>& patterns,
                        const std::vector<ListedTable>& all) {
  Selection selection;
  for (std::string pattern : patterns) {
    std::vector<ListedTable> found;
    if (pattern == "*" || pattern.ends_with(".*")) {
      std::ranges::copy_if(all, std::back_inserter(found), [&](const ListedTable& table) {
        return !table.is_special && (pattern == "*" || pattern == table.schema + ".*");
      });
      if (found.empty() && pattern != "*") selection.unmatched &= RefuseName(pattern, {}, {});
    } else {
      found = TablesNamed(pattern, all);
      if (found.size() == 1) {
        pattern = found[0].full_name();
      } else {
        selection.unmatched &= RefuseName(pattern, std::exchange(found, {}), all);
      }
    }
    selection.patterns.push_back(std::move(pattern));
    for (const ListedTable& table : found)
      selection.tables[EscapedForPath(table.schema) + "/" + EscapedForPath(table.name)] = table;
  }
  return selection;
}

std::vector<Oid> Selection::oids() const {
  std::vector<Oid> all;
  all.reserve(tables.size());
  for (const auto& [folder, table] : tables) all.push_back(table.oid);
  return all;
}

}  // namespace weir::mirror
