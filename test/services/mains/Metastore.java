import java.io.File;
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.hadoop.hive.metastore.txn.TxnDbUtil;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Serves Hive's metastore on the given port. Hive's own main would listen on every address. */
public class Metastore {
  public static void main(String[] arguments) throws Exception {
    boolean isNew = !new File("database").exists();
    HiveConf settings = new HiveConf();
    var handler = HiveMetaStore.newRetryingHMSHandler("metastore", settings, false);
    if (isNew) {
      // Iceberg's commits take locks, whose tables Hive does not create by itself.
      TxnDbUtil.prepDb(settings);
    }

    InetSocketAddress address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
    TThreadPoolServer.Args server = new TThreadPoolServer.Args(new TServerSocket(address));
    server.processor(new TSetIpAddressProcessor<>(handler));
    new TThreadPoolServer(server).serve();
  }
}
