import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.streams.kstream.ValueMapper;

/** Avro to flat Avro. Names are matched to positions once, and records and codecs are reused. */
final class AvroFlatten implements ValueMapper<byte[], byte[]> {
    /** Where a value goes: a position in the flat record, or a plan for each of its children. */
    private record Plan(int position, List<Plan> children) {}

    private final DatumReader<GenericRecord> reader;
    private final DatumWriter<GenericRecord> writer;
    private final GenericRecord flat;
    private final Plan plan;
    private final ByteArrayOutputStream buffer = new ByteArrayOutputStream();
    private GenericRecord order;
    private BinaryDecoder decoder;
    private BinaryEncoder encoder;

    @SuppressWarnings("unchecked")
    AvroFlatten(Path schemas) throws IOException {
        Schema nested = new Schema.Parser().parse(schemas.resolve("order.avsc").toFile());
        flat = new GenericData.Record(new Schema.Parser().parse(schemas.resolve("flat_order.avsc").toFile()));
        reader = new GenericData().setFastReaderEnabled(true).createDatumReader(nested);
        writer = new GenericDatumWriter<>(flat.getSchema());
        plan = plan(nested, "");
    }

    /** Returns null where the flat schema has no field for the value. */
    private Plan plan(Schema schema, String name) {
        List<Plan> children = new ArrayList<>();
        String prefix = name.isEmpty() ? "" : name + "_";
        if (schema.getType() == Schema.Type.RECORD) {
            for (Schema.Field field : schema.getFields()) children.add(plan(field.schema(), prefix + field.name()));
        } else if (schema.getType() == Schema.Type.ARRAY) {
            for (Plan item; (item = plan(schema.getElementType(), prefix + children.size())) != null;) {
                children.add(item);
            }
        } else {
            Schema.Field field = flat.getSchema().getField(name);
            return field == null ? null : new Plan(field.pos(), null);
        }
        return children.isEmpty() || children.contains(null) ? null : new Plan(-1, children);
    }

    private void copy(Plan plan, Object value) {
        if (plan.children() == null) {
            flat.put(plan.position(), value);
        } else if (value instanceof GenericRecord record) {
            for (int i = 0; i < plan.children().size(); i++) copy(plan.children().get(i), record.get(i));
        } else {
            List<?> items = (List<?>) value;
            for (int i = 0; i < items.size(); i++) copy(plan.children().get(i), items.get(i));
        }
    }

    @Override
    public byte[] apply(byte[] value) {
        try {
            decoder = DecoderFactory.get().binaryDecoder(value, decoder);
            order = reader.read(order, decoder);
            for (int i = flat.getSchema().getFields().size() - 1; i >= 0; i--) flat.put(i, null);
            copy(plan, order);
            buffer.reset();
            encoder = EncoderFactory.get().binaryEncoder(buffer, encoder);
            writer.write(flat, encoder);
            encoder.flush();
            return buffer.toByteArray();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
