import javax.security.sasl.AuthenticationException;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hive.service.auth.PasswdAuthenticationProvider;
import org.apache.hive.service.cli.CLIService;
import org.apache.hive.service.cli.thrift.ThriftBinaryCLIService;

/**
 * HiveServer2 on two loopback ports: with SASL PLAIN and a password, and without SASL. Its own main
 * would listen on every interface.
 */
public class SqlServer implements PasswdAuthenticationProvider {
  @Override
  public void Authenticate(String user, String password) throws AuthenticationException {
    if (!password.equals(System.getProperty("password"))) {
      throw new AuthenticationException("wrong password");
    }
  }

  private static void listen(CLIService service, String port, String authentication) {
    var conf = new HiveConf();
    conf.set("hive.server2.thrift.port", port);
    conf.set("hive.server2.authentication", authentication);
    var server = new ThriftBinaryCLIService(service, null) {{ hiveHost = "127.0.0.1"; }};
    server.init(conf);
    server.start();
  }

  public static void main(String[] ports) {
    System.setProperty("hive.server2.custom.authentication.class", "SqlServer");
    var service = new CLIService(null);
    service.init(new HiveConf());
    service.start();
    listen(service, ports[0], "CUSTOM");
    listen(service, ports[1], "NOSASL");
  }
}
