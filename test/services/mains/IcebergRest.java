import java.io.FileReader;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.servlet.ServletContextHandler;
import org.eclipse.jetty.servlet.ServletHolder;

/** Serves Iceberg's REST API on the given port, for the catalog in catalog.properties. */
public class IcebergRest {
  public static void main(String[] arguments) throws Exception {
    int port = Integer.parseInt(arguments[0]);
    Server jetty = new Server(new InetSocketAddress("127.0.0.1", port));
    RESTCatalogServlet servlet = new RESTCatalogServlet(new RESTCatalogAdapter(openCatalog()));
    new ServletContextHandler(jetty, "/").addServlet(new ServletHolder(servlet), "/*");
    jetty.start();
  }

  private static JdbcCatalog openCatalog() throws Exception {
    Properties file = new Properties();
    try (FileReader reader = new FileReader("catalog.properties")) {
      file.load(reader);
    }
    Map<String, String> properties = new HashMap<>();
    file.stringPropertyNames().forEach(name -> properties.put(name, file.getProperty(name)));

    JdbcCatalog catalog = new JdbcCatalog();
    catalog.setConf(new Configuration());
    catalog.initialize("jdbc", properties);
    return catalog;
  }
}
