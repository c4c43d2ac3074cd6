import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.api.FixedKeyProcessor;
import org.apache.kafka.streams.processor.api.FixedKeyProcessorContext;
import org.apache.kafka.streams.processor.api.FixedKeyRecord;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/**
 * Reassembles an order from its fragments. An open group is its fragments' bytes end to end, so
 * that it is parsed once, on closing, and not again for each member.
 */
final class Merge implements FixedKeyProcessor<Bytes, byte[], byte[]> {
    static final String STORE = "open";

    private FixedKeyProcessorContext<Bytes, byte[]> context;
    private KeyValueStore<Bytes, byte[]> open;

    static StoreBuilder<KeyValueStore<Bytes, byte[]>> store() {
        return Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore(STORE), Serdes.Bytes(), Serdes.ByteArray())
            .withCachingEnabled();
    }

    @Override
    public void init(FixedKeyProcessorContext<Bytes, byte[]> context) {
        this.context = context;
        open = context.getStateStore(STORE);
    }

    @Override
    public void process(FixedKeyRecord<Bytes, byte[]> record) {
        try {
            JsonNode fragment = Json.MAPPER.readTree(record.value());
            if ("shipped".equals(fragment.path("status").textValue())) {
                JsonNode order = merge(mergeAll(open.delete(record.key())), fragment);
                context.forward(record.withValue(Json.MAPPER.writeValueAsBytes(order)));
            } else {
                open.put(record.key(), append(open.get(record.key()), record.value()));
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static byte[] append(byte[] earlier, byte[] later) {
        if (earlier == null) return later;
        byte[] both = Arrays.copyOf(earlier, earlier.length + later.length);
        System.arraycopy(later, 0, both, earlier.length, later.length);
        return both;
    }

    private static JsonNode mergeAll(byte[] fragments) throws IOException {
        if (fragments == null) return null;
        JsonNode merged = null;
        try (JsonParser in = Json.MAPPER.createParser(fragments)) {
            while (in.nextToken() != null) merged = merge(merged, Json.MAPPER.readTree(in));
        }
        return merged;
    }

    /** Maps merge by key and lists by index; otherwise the later value wins. */
    private static JsonNode merge(JsonNode earlier, JsonNode later) {
        if (earlier instanceof ObjectNode map && later.isObject()) {
            for (var field : later.properties()) {
                map.set(field.getKey(), merge(map.get(field.getKey()), field.getValue()));
            }
            return map;
        }
        if (earlier instanceof ArrayNode list && later.isArray()) {
            for (int i = 0; i < later.size(); i++) {
                if (i < list.size()) list.set(i, merge(list.get(i), later.get(i)));
                else list.add(later.get(i));
            }
            return list;
        }
        return later;
    }
}
