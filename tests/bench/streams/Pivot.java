import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.io.SerializedString;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.SerializerProvider;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.streams.kstream.ValueMapper;

/** One flat row for each item of an order. Picks its columns directly, with no records in between. */
final class Pivot implements ValueMapper<byte[], Iterable<byte[]>> {
    private record Column(SerializedString name, JsonPointer from) {}

    private static final List<Column> OF_ORDER =
        columns("", "/order_id", "/created_at", "/status", "/customer/id", "/customer/name",
                "/customer/address/city", "/customer/address/country", "/payment/currency");
    private static final SerializedString LINE = new SerializedString("line");
    private static final List<Column> OF_ITEM = columns("items_", "/sku", "/qty", "/price");

    private final Json json = new Json();
    private final SerializerProvider serializers = Json.MAPPER.getSerializerProviderInstance();

    private static List<Column> columns(String prefix, String... paths) {
        return Stream.of(paths)
            .map(path -> new Column(new SerializedString(prefix + path.substring(1).replace('/', '_')),
                                    JsonPointer.compile(path)))
            .toList();
    }

    @Override
    public Iterable<byte[]> apply(byte[] value) {
        try {
            JsonNode order = Json.MAPPER.readTree(value);
            List<byte[]> rows = new ArrayList<>();
            for (JsonNode item : order.required("items")) {
                json.out.writeStartObject();
                write(OF_ORDER, order);
                json.out.writeFieldName(LINE);
                json.out.writeNumber(rows.size());
                write(OF_ITEM, item);
                json.out.writeEndObject();
                rows.add(json.take());
            }
            return rows;
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private void write(List<Column> columns, JsonNode source) throws IOException {
        for (Column column : columns) {
            json.out.writeFieldName(column.name());
            source.requiredAt(column.from()).serialize(json.out, serializers);
        }
    }
}
