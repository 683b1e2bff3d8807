import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.StringReader;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.hudi.hive.HiveSyncTool;

/**
 * Runs HiveSyncTool for each line of its input, which holds options with tabs between them. The
 * tool's own main has no flag for touches or for a full sync.
 */
public class HudiSync {
  public static void main(String[] arguments) throws Exception {
    var answers = System.out;
    System.setOut(System.err);
    var input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; answers.println("done")) {
      var options = new Properties();
      options.load(new StringReader(line.replace('\t', '\n')));
      try (var tool = new HiveSyncTool(options, new Configuration())) {
        tool.syncHoodieTable();
      }
    }
    System.exit(0);
  }
}
