import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.format.ResolverStyle;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Date;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.nifi.record.path.FieldValue;
import org.apache.nifi.record.path.RecordPath;
import org.apache.nifi.record.path.util.RecordPathCache;
import org.apache.nifi.serialization.SimpleRecordSchema;
import org.apache.nifi.serialization.record.DataType;
import org.apache.nifi.serialization.record.MapRecord;
import org.apache.nifi.serialization.record.Record;
import org.apache.nifi.serialization.record.RecordField;
import org.apache.nifi.serialization.record.RecordFieldType;
import org.apache.nifi.serialization.record.util.DataTypeUtils;

/**
 * For each line of [expression, record], prints NiFi's {"value": ...} or {"error": ...}. This NiFi's times
 * still use SimpleDateFormat, so two more expressions reach the DateTimeFormatter that later ones use.
 */
public class Evaluate {
    public static void main(String[] arguments) throws Exception {
        var json = new ObjectMapper();
        var paths = new RecordPathCache(1000);
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = input.readLine()) != null; ) {
            List<?> request = json.readValue(line, List.class);
            Map<String, Object> answer;
            try {
                Map<?, ?> record = (Map<?, ?>) request.get(1);
                Object value = switch ((String) request.get(0)) {
                    case "DateTimeFormatter.format" ->
                        formatter(record).format(Instant.parse((String) record.get("s")));
                    case "DateTimeFormatter.parse" ->
                        formatter(record).parse((String) record.get("s"), Instant::from).toEpochMilli();
                    default -> select(paths.getCompiled((String) request.get(0)), record);
                };
                answer = Collections.singletonMap("value", toJson(value));
            } catch (RuntimeException failure) {
                answer = Map.of("error", failure.toString());
            }
            System.out.write(json.writeValueAsBytes(answer));
            System.out.println();
        }
    }

    private static Object select(RecordPath path, Map<?, ?> record) {
        var fields = path.evaluate((Record) toNifi(record)).getSelectedFields();
        Object[] values = fields.map(FieldValue::getValue).toArray();
        return values.length == 0 ? null : values.length == 1 ? values[0] : values;
    }

    private static DateTimeFormatter formatter(Map<?, ?> record) {
        return DateTimeFormatter.ofPattern((String) record.get("p"))
                .withZone(ZoneId.of((String) record.get("z")))
                .withResolverStyle(ResolverStyle.STRICT);
    }

    private static Object toNifi(Object value) {
        if (value instanceof List<?> list) return list.stream().map(Evaluate::toNifi).toArray();
        if (!(value instanceof Map<?, ?> map)) return value;
        var fields = new ArrayList<RecordField>();
        var values = new LinkedHashMap<String, Object>();
        DataType text = RecordFieldType.STRING.getDataType();
        map.forEach((name, child) -> {
            Object converted = toNifi(child);
            fields.add(new RecordField((String) name, DataTypeUtils.inferDataType(converted, text)));
            values.put((String) name, converted);
        });
        return new MapRecord(new SimpleRecordSchema(fields), values);
    }

    /** A time becomes its milliseconds since 1970. Jackson writes bytes as base64, as flatmill does. */
    private static Object toJson(Object value) {
        if (value instanceof Date time) return time.getTime();
        if (value instanceof Record record) return toJson(record.toMap());
        if (value instanceof Object[] items) return Arrays.stream(items).map(Evaluate::toJson).toList();
        if (!(value instanceof Map<?, ?> map)) return value;
        var fields = new LinkedHashMap<Object, Object>();
        map.forEach((name, child) -> fields.put(name, toJson(child)));
        return fields;
    }
}
