import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.Set;
import org.apache.kafka.streams.kstream.ValueMapper;

/** Flattens any JSON object token by token, with no tree, and refuses two values with one name. */
final class Flatten implements ValueMapper<byte[], byte[]> {
    private final Json json = new Json();
    private final StringBuilder path = new StringBuilder();
    private final Set<String> names = new HashSet<>();

    @Override
    public byte[] apply(byte[] value) {
        try (JsonParser in = Json.MAPPER.createParser(value)) {
            names.clear();
            path.setLength(0);
            in.nextToken();
            json.out.writeStartObject();
            fields(in);
            json.out.writeEndObject();
            return json.take();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private boolean fields(JsonParser in) throws IOException {
        int parent = path.length();
        boolean any = false;
        for (String name; (name = in.nextFieldName()) != null; any = true) {
            if (parent > 0) path.append('.');
            path.append(name);
            value(in, in.nextToken());
            path.setLength(parent);
        }
        return any;
    }

    private boolean items(JsonParser in) throws IOException {
        int parent = path.length();
        int index = 0;
        for (JsonToken token; (token = in.nextToken()) != JsonToken.END_ARRAY; index++) {
            path.append('[').append(index).append(']');
            value(in, token);
            path.setLength(parent);
        }
        return index > 0;
    }

    private void value(JsonParser in, JsonToken token) throws IOException {
        if (token == JsonToken.START_OBJECT && fields(in)) return;
        if (token == JsonToken.START_ARRAY && items(in)) return;
        String name = path.toString();
        if (!names.add(name)) throw new IOException("two values are named " + name);
        json.out.writeFieldName(name);
        switch (token) {
            case START_OBJECT -> json.out.writeRawValue("{}");
            case START_ARRAY -> json.out.writeRawValue("[]");
            case VALUE_NUMBER_INT, VALUE_NUMBER_FLOAT ->
                json.out.writeNumber(in.getTextCharacters(), in.getTextOffset(), in.getTextLength());
            default -> json.out.copyCurrentEvent(in);
        }
    }
}
