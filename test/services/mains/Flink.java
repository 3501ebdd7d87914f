import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.table.gateway.SqlGateway;

/** Runs a one-node Flink cluster, and beside it the SQL Gateway that submits to it. */
public class Flink {
  private static final int SLOTS = 4;

  public static void main(String[] arguments) throws Exception {
    Configuration settings = GlobalConfiguration.loadConfiguration();
    MiniClusterConfiguration.Builder cluster = new MiniClusterConfiguration.Builder();
    cluster.setConfiguration(settings);
    cluster.setNumSlotsPerTaskManager(SLOTS);
    cluster.setCommonBindAddress("127.0.0.1");
    new MiniCluster(cluster.build()).start();
    SqlGateway.main(arguments);
  }
}
