import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.flink.configuration.GlobalConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.CatalogUtil;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.data.GenericAppenderFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.encryption.EncryptedFiles;
import org.apache.iceberg.flink.actions.Actions;
import org.apache.iceberg.io.OutputFile;

/**
 * Does what Flink's SQL cannot to the tables of the given REST catalog. It reads lines such as
 * "compact namespace.table", and answers each with a line that starts with "= ".
 */
public class IcebergLibrary {
  public static void main(String[] arguments) throws Exception {
    Map<String, String> properties =
        Map.of(
            "type", "rest",
            "uri", arguments[0],
            "io-impl", "org.apache.iceberg.hadoop.HadoopFileIO");
    Catalog catalog = CatalogUtil.buildIcebergCatalog("rest", properties, new Configuration());
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ");
      try {
        System.out.println("= " + run(words, catalog.loadTable(TableIdentifier.parse(words[1]))));
      } catch (Exception failure) {
        failure.printStackTrace();
        System.out.println("= failed");
      }
    }
    System.exit(0);
  }

  private static Object run(String[] words, Table table) throws Exception {
    return switch (words[0]) {
      case "compact" -> compact(table);
      case "expire" -> expire(table);
      case "row-ids" -> rowIds(table);
      case "delete-equal" -> deleteEqual(table, words);
      default -> throw new IllegalArgumentException(words[0]);
    };
  }

  private static int compact(Table table) {
    StreamExecutionEnvironment cluster =
        new StreamExecutionEnvironment(GlobalConfiguration.loadConfiguration());
    return Actions.forTable(cluster, table).rewriteDataFiles().execute().deletedDataFiles().size();
  }

  private static int expire(Table table) {
    table.rewriteManifests().clusterBy(file -> 0).commit();
    table.expireSnapshots().expireOlderThan(Long.MAX_VALUE).retainLast(1).commit();
    return table.history().size();
  }

  /** The first id and the number of rows of each data file. */
  private static List<List<Long>> rowIds(Table table) {
    List<List<Long>> ranges = new ArrayList<>();
    for (FileScanTask task : table.newScan().planFiles()) {
      ranges.add(List.of(task.file().firstRowId(), task.file().recordCount()));
    }
    return ranges;
  }

  /** The words after the table are a column of longs, and its values or "null". */
  private static int deleteEqual(Table table, String[] words) throws Exception {
    Schema key = table.schema().select(words[2]);
    int[] ids = {key.columns().get(0).fieldId()};
    OutputFile file =
        table.io().newOutputFile(table.locationProvider().newDataLocation(UUID.randomUUID() + ""));
    EqualityDeleteWriter<Record> writer =
        new GenericAppenderFactory(table.schema(), table.spec(), ids, key, null)
            .newEqDeleteWriter(EncryptedFiles.plainAsEncryptedOutput(file), FileFormat.PARQUET, null);
    for (int i = 3; i < words.length; i++) {
      Record row = GenericRecord.create(key);
      row.set(0, words[i].equals("null") ? null : Long.valueOf(words[i]));
      writer.write(row);
    }
    writer.close();
    table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
    return words.length - 3;
  }
}
