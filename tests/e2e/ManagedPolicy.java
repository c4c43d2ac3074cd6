import java.util.Map;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses a setting as managed clusters do, for topics with "managed" in their name. */
public class ManagedPolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        if (request.topic().contains("managed") && request.configs().containsKey("retention.ms")) {
            throw new InvalidRequestException("This plan has a fixed retention.");
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
