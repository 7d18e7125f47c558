import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.FileReader;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.Properties;
import java.util.logging.Level;
import java.util.logging.Logger;

/**
 * Runs the Debezium engine and writes each record as its key, a tab and its value, until the table `finish` changes.
 * It prints one line when the first update comes, which shows that the snapshot is over.
 */
public class Capture {
  private static boolean streaming = false;

  public static void main(String[] arguments) throws Exception {
    // The MySQL connector's binlog client logs through java.util.logging.
    Logger.getLogger("").setLevel(Level.WARNING);
    var properties = new Properties();
    properties.load(new FileReader(arguments[0]));
    var out = new PrintWriter(arguments[1], StandardCharsets.UTF_8);
    DebeziumEngine.create(Json.class)
        .using(properties)
        .using((success, message, error) -> {
          System.err.println(message);
          Runtime.getRuntime().halt(1);
        })
        .notifying((records, committer) -> {
          for (var record : records) {
            if (record.destination().endsWith(".finish")) {
              out.close();
              Runtime.getRuntime().halt(0);
            }
            var value = Objects.toString(record.value(), "");
            out.println(Objects.toString(record.key(), "") + "\t" + value);
            if (!streaming && value.contains("\"op\":\"u\"")) {
              streaming = true;
              System.out.println("streaming");
            }
            committer.markProcessed(record);
          }
          committer.markBatchFinished();
        })
        .build()
        .run();
  }
}
