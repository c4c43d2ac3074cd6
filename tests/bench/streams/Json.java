import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.cfg.JsonNodeFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;

/** One generator and one buffer, reused for every result. */
final class Json {
    /** Keeps decimals as they were written, as flatmill does. */
    static final ObjectMapper MAPPER = JsonMapper.builder()
        .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
        .disable(JsonNodeFeature.STRIP_TRAILING_BIGDECIMAL_ZEROES)
        .build();

    private final ByteArrayOutputStream buffer = new ByteArrayOutputStream();
    final JsonGenerator out;

    Json() {
        try {
            out = MAPPER.createGenerator(buffer).setRootValueSeparator(null);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Returns what was written since the last call. */
    byte[] take() throws IOException {
        out.flush();
        byte[] bytes = buffer.toByteArray();
        buffer.reset();
        return bytes;
    }
}
