#include "mirror/postgres/catalog.h"

#include <format>

#include "base/text.h"

namespace weir::mirror {
namespace {

constexpr int kFirstWithGeneratedColumns = 180000;

constexpr const char* kListQuery = R"(
    SELECT c.oid, nspname, relname, relispartition OR relpersistence <> 'p' OR EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND c.oid >= 16384
        AND nspname NOT IN ('pg_catalog', 'information_schema')
    ORDER BY 2, 3)";

// One statement, so that all of it is of one moment. The first value of a row says what it is of,
// and the second is its table or type. A table's identity is the columns that the log has of an old
// row: those of an index, or with FULL those of a primary key that holds after every row.
//
// ATTACH PARTITION updates a table's columns, and not its system columns. So a table was created as
// a partition if one command has written both.
constexpr const char* kDescribeQuery = R"(
    WITH RECURSIVE tree(root, oid, attached, is_born) AS (
        SELECT oid, oid, '', true FROM pg_class WHERE oid = ANY('{{{0}}}'::oid[])
        UNION ALL
        SELECT root, inhrelid, attached || '.' || i.xmin::text, is_born AND EXISTS (
            SELECT FROM pg_attribute own JOIN pg_attribute system USING (attrelid)
            WHERE attrelid = c.oid AND own.attnum > 0 AND NOT own.attisdropped
                AND system.attnum = -1 AND own.xmin = system.xmin AND own.cmin = system.cmin)
        FROM tree JOIN pg_inherits i ON inhparent = tree.oid
        JOIN pg_class c ON c.oid = inhrelid AND relispartition),
    columns AS (
        SELECT a.*, a.xmin::text AS version FROM pg_attribute a
        WHERE attrelid = ANY('{{{0}}}'::oid[]) AND attnum > 0 AND NOT attisdropped),
    used(root, oid) AS (
        SELECT attrelid, atttypid FROM columns
        UNION
        SELECT root, part FROM used JOIN pg_type t USING (oid), LATERAL (
            VALUES (typbasetype), (typelem)
            UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0
            UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
        ) parts(part) WHERE part <> 0),
    types AS (SELECT DISTINCT oid FROM used)
    SELECT 1, oid, 0::bigint, typtype::text, typbasetype::text, typtypmod::text,
        (CASE WHEN typoutput = 'array_out'::regproc THEN typelem ELSE 0 END)::text, typdelim::text,
        typndims::text, '', ''
    FROM types JOIN pg_type USING (oid)
    UNION ALL
    SELECT 2, enumtypid, e.oid::bigint, enumlabel::text, '', '', '', '', '', '', ''
    FROM types JOIN pg_enum e ON enumtypid = types.oid
    UNION ALL
    SELECT 2, oid, 0, string_agg(attnum || ':' || atttypid, ',' ORDER BY attnum),
        '', '', '', '', '', '', ''
    FROM types JOIN pg_type USING (oid) JOIN pg_attribute ON attrelid = typrelid AND attnum > 0
    GROUP BY oid
    UNION ALL
    SELECT 3, c.oid, 0, c.oid::regclass::text, relkind::text, relnatts::text, relispartition::text,
        CASE WHEN NOT pg_has_role(relowner, 'USAGE') THEN relowner::regrole::text END,
        quote_ident(current_user),
        (SELECT r.oid || '.' || p.xmin::text FROM pg_publication_rel r
         JOIN pg_publication p ON p.oid = prpubid WHERE prrelid = c.oid AND pubname = '{1}'),
        (relrowsecurity AND row_security_active(c.oid))::text
    FROM pg_class c WHERE c.oid = ANY('{{{0}}}'::oid[])
    UNION ALL
    SELECT 4, attrelid, attnum, attname::text, atttypid::text, atttypmod::text, version,
        attndims::text, attgenerated::text, EXISTS (
            SELECT FROM tree JOIN pg_attribute own ON own.attrelid = tree.oid
            WHERE root = columns.attrelid AND own.attname = columns.attname
                AND own.atthasmissing)::text, ''
    FROM columns
    UNION ALL
    SELECT 5, root, CASE WHEN c.oid = root THEN 0 ELSE c.oid::bigint END, c.oid::regclass::text,
        relkind::text, relfilenode || attached, relpersistence::text, relreplident::text,
        (SELECT string_agg(of_root.attnum::text, ',' ORDER BY place) FROM pg_index
         CROSS JOIN unnest(indkey) WITH ORDINALITY AS part(number, place)
         JOIN pg_attribute own ON own.attrelid = c.oid AND own.attnum = number
         JOIN pg_attribute of_root ON of_root.attrelid = root AND of_root.attname = own.attname
         WHERE indrelid = c.oid AND indimmediate AND indisvalid AND place <= indnkeyatts
             AND CASE relreplident WHEN 'i' THEN indisreplident WHEN 'n' THEN false
                 ELSE indisprimary END),
        (has_table_privilege(c.oid, 'SELECT')
         AND has_schema_privilege(relnamespace, 'USAGE'))::text,
        (is_born AND relfilenode = c.oid)::text
    FROM tree JOIN pg_class c USING (oid)
    UNION ALL
    SELECT 6, root, oid::bigint, '', '', '', '', '', '', '', ''
    FROM used JOIN pg_type USING (oid) WHERE typtype IN ('c', 'e')
    ORDER BY 1, 2, 3)";

template <typename Number>
Number NumberOf(const std::string& text) {
  return ParseNumber<Number>(text).value_or(0);
}

// Puts the rows of kDescribeQuery together.
class TableDescriber {
 public:
  explicit TableDescriber(int server_version) : server_version_(server_version) {}

  void Add(const Row& row) {
    const Oid oid = NumberOf<Oid>(row[1]);
    switch (NumberOf<int>(row[0])) {
      case 1:
        types_[oid] = {
            row[3][0], NumberOf<Oid>(row[4]), NumberOf<int32_t>(row[5]), NumberOf<Oid>(row[6]),
            row[7][0], NumberOf<int>(row[8])};
        return;
      case 2:
        return types_[oid].labels.push_back(row[3]);
      case 3:
        return AddTable(tables[oid] = {.oid = oid}, row);
      case 4:
        return AddColumn(tables.at(oid), row);
      case 5:
        return AddRelation(tables.at(oid), row);
      default:
        tables.at(oid).labels[NumberOf<Oid>(row[2])] = types_.at(NumberOf<Oid>(row[2])).labels;
    }
  }

  std::map<Oid, SourceTable> tables;

 private:
  struct Type {
    char kind = 0;
    Oid base = 0;  // Of a domain.
    int32_t modifier = -1;
    Oid element = 0;
    char delimiter = ',';
    int dimensions = 0;
    std::vector<std::string> labels;
  };

  static void Refuse(SourceTable& table, std::string problem) {
    if (table.problem.empty()) table.problem = std::move(problem);
  }

  void AddTable(SourceTable& table, const Row& row) {
    table.sql_name = row[3];
    table.is_partitioned = row[4] == "p";
    table.columns_ever = NumberOf<int>(row[5]);
    table.membership = row[9];
    user_ = row[8];
    if (row[6] == "true") Refuse(table, "it is a partition; mirror the table that it is part of");
    if (!row[7].empty() && table.membership.empty()) {
      Refuse(table, Concat("only its owner can add it to a publication; connect as ", row[7],
                           ", or GRANT ", row[7], " TO ", user_));
    }
    if (row[10] == "true")
      Refuse(table, Concat("row-level security hides rows; ALTER ROLE ", user_, " BYPASSRLS"));
  }

  void AddColumn(SourceTable& table, const Row& row) {
    SourceColumn column{.number = NumberOf<int>(row[2]),
                        .name = row[3],
                        .type = NumberOf<Oid>(row[4]),
                        .modifier = NumberOf<int32_t>(row[5]),
                        .version = row[6],
                        .fills_old_rows = row[9] == "true"};
    if (row[8] == "v" || (row[8] == "s" && server_version_ < kFirstWithGeneratedColumns)) {
      unlogged_columns_[table.oid][column.number] = column.name;
      return;
    }
    column.value_type = column.type;
    column.value_modifier = column.modifier;
    for (int declared = NumberOf<int>(row[7]);;) {
      const Type& type = types_.at(column.value_type);
      column.is_enum = type.kind == 'e';
      if (type.kind == 'd') {
        column.value_type = type.base;
        column.value_modifier = type.modifier;
        declared = type.dimensions;
      } else if (type.element != 0) {
        column.value_type = type.element;
        column.dimensions += std::max(declared, 1);
        column.delimiter = types_.at(type.element).delimiter;
      } else {
        break;
      }
    }
    table.columns.push_back(std::move(column));
  }

  // The table itself comes first, and then its partitions.
  void AddRelation(SourceTable& table, const Row& row) {
    const bool is_root = row[2] == "0";
    const std::string who = is_root ? "it" : "its partition " + row[3];
    const bool is_full = row[7] == "f";
    std::vector<int> identity;
    for (const std::string& number : Split(row[8], ',')) identity.push_back(NumberOf<int>(number));
    if (is_root) table.key = identity;
    if (row[4] == "p" && !is_root) return;
    // A new partition gets the primary key, but no other replica identity.
    if (row[4] == "p" && (identity.empty() || row[7] == "i")) {
      Refuse(table,
             Concat("it is partitioned, and its replica identity is not a primary key, so a ",
                    "new partition would take no UPDATE or DELETE; give it a primary key"));
    }
    if (row[4] == "f") Refuse(table, who + " is a foreign table, whose changes are not in the log");
    if (row[6] != "p") {
      Refuse(table, Concat(who, " is unlogged, so its changes are not in the log; ALTER TABLE ",
                           row[3], " SET LOGGED"));
    }
    if (!is_full && (table.key.empty() || !std::ranges::is_permutation(identity, table.key))) {
      Refuse(table,
             Concat(who, " has no replica identity", identity.empty() ? "" : " like the table's",
                    ", so in a publication it would take no UPDATE or DELETE; give it a ",
                    "primary key, or ALTER TABLE ", row[3], " REPLICA IDENTITY FULL"));
    }
    for (const auto& [number, name] : unlogged_columns_[table.oid]) {
      if (std::ranges::count(identity, number) == 0 &&
          !(is_full && server_version_ >= kFirstWithGeneratedColumns))
        continue;
      Refuse(table, Concat("the replica identity of ", row[3], " has the generated column ", name,
                           ", which the log leaves out; give it an identity without that column"));
    }
    if (row[9] != "true") {
      Refuse(table, Concat(who, " may not be read; GRANT SELECT ON ", row[3], " TO ", user_,
                           ", and USAGE on its schema"));
    }
    if (row[4] != "p")
      table.leaves.push_back(
          {is_root ? table.oid : NumberOf<Oid>(row[2]), row[5], row[3], row[10] == "true"});
  }

  int server_version_;
  std::string user_;
  std::map<Oid, Type> types_;
  std::map<Oid, std::map<int, std::string>> unlogged_columns_;
};

}  // namespace

Result<std::vector<ListedTable>> ListTables(Connection& connection) {
  ARROW_ASSIGN_OR_RAISE(const Rows rows, connection.Query(kListQuery));
  std::vector<ListedTable> tables;
  for (const Row& row : rows)
    tables.push_back({NumberOf<Oid>(row[0]), row[1], row[2], row[3] == "t"});
  return tables;
}

Result<std::map<Oid, SourceTable>> DescribeTables(Connection& connection,
                                                  const std::vector<Oid>& tables,
                                                  const std::string& publication) {
  // The answer takes several times the memory of what is made of it.
  constexpr size_t kMostAtOnce = 100;
  std::map<Oid, SourceTable> all;
  for (size_t next = 0; next < tables.size();) {
    std::vector<std::string> oids;
    while (next < tables.size() && oids.size() < kMostAtOnce)
      oids.push_back(std::to_string(tables[next++]));
    ARROW_ASSIGN_OR_RAISE(const Rows rows, connection.Query(std::format(
                                               kDescribeQuery, Join(oids, ","), publication)));
    TableDescriber describer(connection.server_version());
    for (const Row& row : rows) describer.Add(row);
    all.merge(describer.tables);
  }
  return all;
}

}  // namespace weir::mirror
