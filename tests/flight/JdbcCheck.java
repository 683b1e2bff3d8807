import java.sql.*;
import java.util.*;

/** Uses the server as a tool would, through Arrow's JDBC driver, and prints what it gets. */
public class JdbcCheck {
  static void print(ResultSet rows, String... columns) throws SQLException {
    List<String> values = new ArrayList<>();
    try (rows) {
      while (rows.next()) for (String column : columns) values.add(rows.getString(column));
    }
    System.out.println(String.join(" ", values));
  }

  public static void main(String[] arguments) throws SQLException {
    try (Connection server = DriverManager.getConnection(arguments[0], "anyone", arguments[1])) {
      DatabaseMetaData about = server.getMetaData();
      System.out.println(about.getDatabaseProductName());
      print(about.getTables(null, null, "%", null), "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE");
      print(about.getColumns(null, "db", "t", "%"), "COLUMN_NAME");
      print(about.getPrimaryKeys(null, "db", "t"), "COLUMN_NAME");
      print(about.getImportedKeys(null, "db", "t"), "PKTABLE_NAME");
      try (Statement plain = server.createStatement()) {
        print(plain.executeQuery("SELECT count(*) AS n FROM \"db\".\"t\""), "n");
      }
      String sql = "SELECT id FROM db.t WHERE fare > ? AND ? <> '' ORDER BY id LIMIT ?";
      try (PreparedStatement query = server.prepareStatement(sql)) {
        for (long fare : new long[] {10, 50}) {
          query.setLong(1, fare);
          query.setString(2, "it's");
          query.setLong(3, 2);
          print(query.executeQuery(), "id");
        }
      }
      try (Statement plain = server.createStatement();
          PreparedStatement delete = server.prepareStatement("DELETE FROM db.t WHERE id < ?")) {
        System.out.println(plain.executeUpdate("UPDATE db.t SET fare = fare + 1 WHERE id > 96"));
        delete.setLong(1, 2);
        System.out.println(delete.executeUpdate());
      }
    }
  }
}
