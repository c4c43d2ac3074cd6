import java.time.*;
import java.time.format.*;
import java.time.temporal.ChronoUnit;
import java.time.zone.ZoneOffsetTransition;
import java.util.*;

/** Prints seeded cases with Java's answers: function, value, second argument, zone and result, with tabs between. */
public class TimeOracle {
    // Java has its own tzdata: a zone belongs here only while its history from 1940 is as in the system's.
    static final String[] ZONES = {
        "America/New_York", "Europe/London", "Europe/Berlin", "Australia/Lord_Howe", "America/Havana",
        "America/St_Johns", "Asia/Kolkata", "Pacific/Apia", "Africa/Monrovia", "UTC", "GMT+08:00", "-03:30"
    };
    static final String[] PATTERNS = {
        "dd/MM/yyyy HH:mm", "yyyyMMddHHmmssSSS", "d.M.y H:m:s", "yy-MM-dd hh:mm a", "EEE, d MMM uuuu HH:mm:ss Z",
        "EEEE MMMM d yyyy h 'o''clock' a", "uuuu-MM-dd'T'HH:mm:ss.SSSSSSXXX", "yyyy-MM-dd HH:mm:ss.SSSSSSSSS VV",
        "yyyy-MM-dd HH:mm:ss,S X", "yyyyMMdd HHmm XX", "yyyyMMdd HHmmss XXXX", "yyyyMMdd HHmmss XXXXX",
        "yyyyMMdd HH x", "yyyyMMdd HH xxx", "yyyyMMdd HH ZZZZ", "yyyyMMdd HH ZZZZZ", "yMMdd''HH"
    };
    static final Random random = new Random(20240305);
    static final StringBuilder out = new StringBuilder();

    static <T> T pick(T[] choices) {
        return choices[random.nextInt(choices.length)];
    }

    static void print(String function, Object value, String second, String zone, Object result) {
        out.append(String.join("\t", function, value.toString(), second, zone, result.toString())).append('\n');
    }

    /** From 1940 to 2024, since future rules change, and mostly within two hours of a change of offset. */
    static Instant instant(ZoneId zone) {
        Instant any = Instant.ofEpochSecond(random.nextLong(-946771200L, 1704067200L));
        ZoneOffsetTransition change = zone.getRules().nextTransition(any);
        if (change != null && random.nextInt(3) > 0) any = change.getInstant().plusSeconds(random.nextInt(-7200, 7200));
        return any.plusNanos(random.nextInt(1000000000));
    }

    static void read(String text, String pattern, DateTimeFormatter formatter, String zone) {
        Object result;
        try {
            var parsed = formatter.parse(text);
            ZoneId own = parsed.query(java.time.temporal.TemporalQueries.zone());
            result = LocalDateTime.from(parsed).atZone(own == null ? ZoneId.of(zone) : own).toInstant();
        } catch (DateTimeException e) {
            result = "refused";
        }
        print("toDate", text, pattern, zone, result);
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 4000; i++) {
            String zone = pick(ZONES), pattern = pick(PATTERNS);
            ZonedDateTime time = instant(ZoneId.of(zone)).atZone(ZoneId.of(zone));
            DateTimeFormatter formatter = new DateTimeFormatterBuilder().appendPattern(pattern)
                .parseDefaulting(java.time.temporal.ChronoField.ERA, 1)
                .toFormatter(Locale.US).withResolverStyle(ResolverStyle.STRICT);
            String text = formatter.format(time);
            print("format", time.toInstant(), pattern, zone, text);
            read(text, pattern, formatter, zone);

            // Another digit makes times that are skipped, and days that do not exist.
            char[] changed = text.toCharArray();
            int at = random.nextInt(changed.length);
            // Java takes any two digits for the minutes after GMT.
            if (Character.isDigit(changed[at]) && !pattern.endsWith("VV") && !text.contains("GMT")) {
                changed[at] = (char) ('0' + random.nextInt(10));
                String other = new String(changed);
                boolean keepsYear = other.contains(String.valueOf(time.getYear()));
                if (keepsYear) read(other, pattern, formatter, zone);
            }

            print("truncate", time.toInstant(), "1d", zone, time.toLocalDate().atStartOfDay(time.getZone()).toInstant());
            LocalDateTime hour = time.toLocalDateTime().truncatedTo(ChronoUnit.HOURS);
            print("truncate", time.toInstant(), "1h", zone, start(time, hour));
            print("truncate", time.toInstant(), "15m", zone, start(time, hour.withMinute(time.getMinute() / 15 * 15)));
        }
        System.out.print(out);
    }

    /** As truncatedTo, but that moves a skipped start by the gap's whole length, which can pass the time itself. */
    static Instant start(ZonedDateTime time, LocalDateTime start) {
        ZoneOffsetTransition change = time.getZone().getRules().getTransition(start);
        return change != null && change.isGap() ? change.getInstant() : time.with(start).toInstant();
    }
}
