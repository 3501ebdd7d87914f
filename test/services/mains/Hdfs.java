import java.io.File;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** Runs a NameNode and a DataNode, formatting the file system the first time. */
public class Hdfs {
  public static void main(String[] arguments) throws Exception {
    // Lets the two register their metrics in one JVM.
    DefaultMetricsSystem.setMiniClusterMode(true);
    HdfsConfiguration settings = new HdfsConfiguration();
    if (!new File(settings.get("hadoop.tmp.dir")).exists()) {
      NameNode.format(settings);
    }
    NameNode nameNode = NameNode.createNameNode(arguments, settings);
    DataNode.createDataNode(arguments, new HdfsConfiguration());
    nameNode.join();
  }
}
