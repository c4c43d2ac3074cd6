import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.KStream;
import org.apache.kafka.streams.kstream.Produced;

/**
 * The benchmark's jobs in Kafka Streams. Usage: Main JOB SCHEMA_FOLDER PROPERTIES_FILE
 *
 * <p>Each line of standard input, "GROUP INPUT OUTPUT RECORDS", runs the job over that many
 * records and prints "CPU_SECONDS WALL_SECONDS". One JVM serves them all, so earlier lines warm
 * it up for later ones. With 0 records it runs until it is killed.
 */
public final class Main {
    /** Times the span from the first record to the last, leaving out start-up and shutdown. */
    private static final class Meter {
        final CountDownLatch done = new CountDownLatch(1);
        final long records;
        long seen;
        long cpuNanos;
        long wallNanos;

        Meter(long records) {
            this.records = records;
        }

        void count() {
            if (++seen == 1) {
                cpuNanos = processCpuNanos();
                wallNanos = System.nanoTime();
            }
            if (seen == records) {
                cpuNanos = processCpuNanos() - cpuNanos;
                wallNanos = System.nanoTime() - wallNanos;
                done.countDown();
            }
        }

        static long processCpuNanos() {
            return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
                .getProcessCpuTime();
        }
    }

    private static Topology topology(String job, Path schemas, String input, String output, Meter meter)
            throws IOException {
        StreamsBuilder builder = new StreamsBuilder();
        KStream<Bytes, byte[]> records =
            builder.stream(input, Consumed.with(Serdes.Bytes(), Serdes.ByteArray()))
                .peek((key, value) -> meter.count());
        KStream<Bytes, byte[]> results = switch (job) {
            case "flatten", "events" -> records.mapValues(new Flatten());
            case "pivot" -> records.flatMapValues(new Pivot());
            case "avro" -> records.mapValues(new AvroFlatten(schemas));
            case "merge" -> {
                builder.addStateStore(Merge.store());
                yield records.processValues(Merge::new, Merge.STORE);
            }
            default -> throw new IllegalArgumentException("no such job: " + job);
        };
        results.to(output, Produced.with(Serdes.Bytes(), Serdes.ByteArray()));
        return builder.build();
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        Properties settings = new Properties();
        try (var file = Files.newBufferedReader(Path.of(args[2]))) {
            settings.load(file);
        }
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = requests.readLine()) != null;) {
            String[] words = line.split(" ");
            settings.put(StreamsConfig.APPLICATION_ID_CONFIG, words[0]);
            Meter meter = new Meter(Long.parseLong(words[3]));
            Topology topology = topology(args[0], Path.of(args[1]), words[1], words[2], meter);
            try (KafkaStreams streams = new KafkaStreams(topology, settings)) {
                streams.setUncaughtExceptionHandler(error -> {
                    error.printStackTrace();
                    Runtime.getRuntime().halt(1);
                    return null;
                });
                streams.start();
                meter.done.await();
            }
            System.out.printf(Locale.ROOT, "%f %f%n", meter.cpuNanos / 1e9, meter.wallNanos / 1e9);
        }
    }
}
