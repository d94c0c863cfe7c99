import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HexFormat;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;

/** Prints the partition, out of the given number, that the Java client picks for each line's key in hex. */
public class Placement {
    public static void main(String[] arguments) {
        int partitions = Integer.parseInt(arguments[0]);
        new BufferedReader(new InputStreamReader(System.in))
            .lines()
            .map(key -> BuiltInPartitioner.partitionForKey(HexFormat.of().parseHex(key), partitions))
            .forEach(System.out::println);
    }
}
