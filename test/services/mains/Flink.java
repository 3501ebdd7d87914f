import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.table.gateway.SqlGateway;

/** Runs a Flink cluster in one process, and beside it the SQL Gateway that submits to it. */
public class Flink {
  private static final int TASK_MANAGERS = 2;
  private static final int SLOTS = 2;

  public static void main(String[] arguments) throws Exception {
    Configuration settings = GlobalConfiguration.loadConfiguration();
    MiniClusterConfiguration.Builder cluster = new MiniClusterConfiguration.Builder();
    cluster.setConfiguration(settings);
    cluster.setNumTaskManagers(TASK_MANAGERS);
    cluster.setNumSlotsPerTaskManager(SLOTS);
    cluster.setCommonBindAddress("127.0.0.1");
    new MiniCluster(cluster.build()).start();
    SqlGateway.main(arguments);
  }
}
