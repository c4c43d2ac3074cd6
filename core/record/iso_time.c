#include "core/record/iso_time.h"

#include "core/record/digits.h"

/* The calendar repeats every 400 years. Counting years from March puts the leap day last. */
enum { ERA_YEARS = 400, ERA_DAYS = 146097, EPOCH_DAY = 719468, DAY_SECONDS = 86400 };
enum { TEXT_BYTES = 64, MAX_YEAR_DIGITS = 17 };

/* Sums on the way to a count can pass 64 bits when the count itself does not. */
typedef __int128 wide;

static int64_t per_second(fm_time_unit unit) {
    return unit == FM_SECONDS ? 1 : unit == FM_MILLIS ? 1000 : unit == FM_MICROS ? 1000000 : 1000000000;
}

/* Rounds down, so that `*rest` is never negative. */
static inline int64_t divide(int64_t number, int64_t by, int64_t *rest) {
    int64_t quotient = number / by, remainder = number % by;
    *rest = remainder < 0 ? remainder + by : remainder;
    return quotient - (remainder < 0);
}

/* The last `width` digits, up to 9, of a number below 10^9. */
static inline char *write_digits(char *out, uint32_t number, size_t width) {
    if (width > 8) {
        *out++ = (char)('0' + number / 100000000);
        return fm_put_digits(out, fm_eight_digits(number % 100000000), 8);
    }
    return fm_put_digits(out, fm_eight_digits(number) >> 8 * (8 - width), width);
}

/* Three numbers below 100 with a separator between them, such as 22:13:20. */
static inline char *write_parts(char *out, uint64_t first, uint64_t second, uint64_t third, char separator) {
    uint64_t parts = first | second << 24 | third << 48, tens = (parts * 103 >> 10) & 0x000F00000F00000F;
    uint64_t text =
        tens | (parts - 10 * tens) << 8 | 0x3030003030003030 | (uint64_t)separator * 0x010000010000;
    memcpy(out, &text, sizeof text);
    return out + sizeof text;
}

static inline fm_date date_of(int64_t epoch_days) {
    int64_t rest, era = divide(epoch_days, ERA_DAYS, &rest);
    uint32_t day = (uint32_t)rest + EPOCH_DAY;
    era += day / ERA_DAYS;
    day %= ERA_DAYS;
    uint32_t years = (day - day / 1460 + day / 36524 - day / (ERA_DAYS - 1)) / 365;
    day -= 365 * years + years / 4 - years / 100;
    uint32_t months = (5 * day + 2) / 153;
    return (fm_date){era * ERA_YEARS + years + (months >= 10), months < 10 ? months + 3 : months - 9,
                     day - (153 * months + 2) / 5 + 1};
}

fm_date fm_date_of(int64_t epoch_days) {
    return date_of(epoch_days);
}

static inline char *write_date(char *out, int64_t epoch_days) {
    fm_date date = date_of(epoch_days);
    int64_t year = date.year;
    uint64_t centuries = (uint64_t)llabs(year) / 100;
    if (year < 0 || year > 9999) *out++ = year < 0 ? '-' : '+';
    out = centuries < 100 ? write_parts(out, centuries, 0, 0, 0) - 6 : fm_put_unsigned(out, centuries);
    return write_parts(out, (uint64_t)llabs(year) % 100, (uint64_t)date.month, (uint64_t)date.day, '-');
}

/* Each case divides by a constant, which takes no division. */
static inline int64_t whole_seconds(int64_t count, fm_time_unit unit, int64_t *fraction) {
    switch (unit) {
    case FM_MILLIS: return divide(count, per_second(FM_MILLIS), fraction);
    case FM_MICROS: return divide(count, per_second(FM_MICROS), fraction);
    case FM_NANOS: return divide(count, per_second(FM_NANOS), fraction);
    default: return divide(count, 1, fraction);
    }
}

static inline char *write_time(char *out, uint32_t seconds, int64_t fraction, fm_time_unit unit) {
    out = write_parts(out, seconds / 3600, seconds / 60 % 60, seconds % 60, ':');
    if (unit == FM_SECONDS) return out;
    *out = '.';
    return write_digits(out + 1, (uint32_t)fraction, unit);
}

fm_str fm_date_format(fm_arena *arena, int64_t epoch_days) {
    char *text = fm_arena_alloc(arena, TEXT_BYTES);
    return (fm_str){text, (size_t)(write_date(text, epoch_days) - text)};
}

bool fm_time_is_within_day(int64_t count, fm_time_unit unit) {
    return count >= 0 && count <= DAY_SECONDS * per_second(unit);
}

bool fm_time_format(fm_arena *arena, int64_t count, fm_time_unit unit, fm_str *text) {
    if (!fm_time_is_within_day(count, unit)) return false;
    char *start = fm_arena_alloc(arena, TEXT_BYTES);
    int64_t fraction, seconds = whole_seconds(count, unit, &fraction);
    *text = (fm_str){start, (size_t)(write_time(start, (uint32_t)seconds, fraction, unit) - start)};
    return true;
}

fm_str fm_datetime_format(fm_arena *arena, int64_t count, fm_time_unit unit, bool local) {
    int64_t within_day, fraction, seconds = whole_seconds(count, unit, &fraction);
    char *text = fm_arena_alloc(arena, TEXT_BYTES);
    char *end = write_date(text, divide(seconds, DAY_SECONDS, &within_day));
    *end++ = 'T';
    end = write_time(end, (uint32_t)within_day, fraction, unit);
    if (!local) *end++ = 'Z';
    return (fm_str){text, (size_t)(end - text)};
}

/* The readers below take their part from the front of `rest`. */

static inline bool take(fm_str *rest, char wanted) {
    if (!rest->length || rest->data[0] != wanted) return false;
    *rest = (fm_str){rest->data + 1, rest->length - 1};
    return true;
}

/* Returns how many there were. */
static inline int take_digits(fm_str *rest, int max_digits, int64_t *number) {
    int count = 0;
    for (*number = 0; count < max_digits && rest->length && rest->data[0] >= '0' && rest->data[0] <= '9';
         count++) {
        *number = 10 * *number + (rest->data[0] - '0');
        *rest = (fm_str){rest->data + 1, rest->length - 1};
    }
    return count;
}

static inline bool take_part(fm_str *rest, int64_t lowest, int64_t highest, int64_t *number) {
    if (rest->length < 2) return false;
    unsigned tens = (unsigned)(rest->data[0] - '0'), ones = (unsigned)(rest->data[1] - '0');
    *rest = (fm_str){rest->data + 2, rest->length - 2};
    *number = 10 * tens + ones;
    return tens <= 9 && ones <= 9 && *number >= lowest && *number <= highest;
}

static int days_in_month(int64_t year, int64_t month) {
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

static inline wide epoch_days_of(fm_date date) {
    int64_t year, era = divide(date.year - (date.month <= 2), ERA_YEARS, &year);
    int64_t day = 365 * year + year / 4 - year / 100 + (153 * ((date.month + 9) % 12) + 2) / 5 + date.day - 1;
    return (wide)era * ERA_DAYS + day - EPOCH_DAY;
}

/* `basic` also allows the form without separators. */
static bool take_date(fm_str *rest, bool basic, wide *epoch_days) {
    bool negative = take(rest, '-'), has_sign = negative || take(rest, '+');
    int64_t year, month, day;
    if (take_digits(rest, has_sign ? MAX_YEAR_DIGITS : 4, &year) < 4) return false;
    bool extended = take(rest, '-');
    if ((!extended && !basic) || !take_part(rest, 1, 12, &month) || take(rest, '-') != extended ||
        !take_part(rest, 1, days_in_month(year, month), &day))
        return false;
    *epoch_days = epoch_days_of((fm_date){negative ? -year : year, month, day});
    return true;
}

static inline bool starts_with_digit(const fm_str *rest) {
    return rest->length && rest->data[0] >= '0' && rest->data[0] <= '9';
}

/* Hours and minutes, then seconds if they are there. Sets `has_fraction` after taking its point. */
static bool take_clock(fm_str *rest, bool basic, int64_t *seconds, bool *has_fraction) {
    int64_t hour, minute, second = 0;
    if (!take_part(rest, 0, 24, &hour)) return false;
    bool extended = take(rest, ':');
    if ((!extended && !basic) || !take_part(rest, 0, 59, &minute)) return false;
    bool has_seconds = extended ? take(rest, ':') : starts_with_digit(rest);
    if (has_seconds && !take_part(rest, 0, 59, &second)) return false;
    *seconds = 3600 * hour + 60 * minute + second;
    *has_fraction = has_seconds && (take(rest, '.') || take(rest, ','));
    return !*has_fraction || starts_with_digit(rest);
}

/* In the unit. Returns how many digits it took, and leaves the finer ones. */
static int take_fraction(fm_str *rest, fm_time_unit unit, int64_t *fraction) {
    int taken = take_digits(rest, (int)unit, fraction);
    for (int digits = taken; digits < (int)unit; digits++)
        *fraction *= 10;
    return taken;
}

static fm_rest take_finer_digits(fm_str *rest) {
    int64_t first, later;
    bool has_later = false;
    take_digits(rest, 1, &first);
    while (take_digits(rest, 1, &later))
        has_later |= later != 0;
    if (first == 5 && !has_later) return FM_REST_HALF;
    return first >= 5 ? FM_REST_ABOVE_HALF : first || has_later ? FM_REST_BELOW_HALF : FM_REST_NONE;
}

static bool take_time(fm_str *rest, fm_time_unit unit, int64_t *count) {
    int64_t seconds, fraction = 0;
    bool has_fraction;
    if (!take_clock(rest, false, &seconds, &has_fraction)) return false;
    if (has_fraction) {
        take_fraction(rest, unit, &fraction);
        if (take_finer_digits(rest)) return false;
    }
    *count = seconds * per_second(unit) + fraction;
    return fm_time_is_within_day(*count, unit);
}

/* Z, +01, +0100 or +01:00. */
static bool take_offset(fm_str *rest, int64_t *seconds) {
    if (take(rest, 'Z') || take(rest, 'z')) return true;
    bool negative = take(rest, '-');
    int64_t hours, minutes = 0;
    if ((!negative && !take(rest, '+')) || !take_part(rest, 0, 23, &hours)) return false;
    if ((take(rest, ':') || rest->length) && !take_part(rest, 0, 59, &minutes)) return false;
    *seconds = (negative ? -60 : 60) * (60 * hours + minutes);
    return true;
}

static bool narrow(wide number, int64_t *result) {
    if (number < INT64_MIN || number > INT64_MAX) return false;
    *result = (int64_t)number;
    return true;
}

bool fm_date_count(fm_date date, int64_t *epoch_days) {
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= days_in_month(date.year, date.month) && narrow(epoch_days_of(date), epoch_days);
}

bool fm_date_parse(fm_str text, int64_t *epoch_days) {
    wide days;
    return take_date(&text, false, &days) && !text.length && narrow(days, epoch_days);
}

bool fm_time_parse(fm_str text, fm_time_unit unit, int64_t *count) {
    return take_time(&text, unit, count) && !text.length;
}

/* Flattened, so that the text stays in registers. */
__attribute__((flatten)) bool fm_datetime_parse(fm_str text, fm_time_unit unit, int64_t *count, bool *local) {
    wide days;
    int64_t within_day, offset = 0;
    if (!take_date(&text, false, &days) || !(take(&text, 'T') || take(&text, 't') || take(&text, ' ')) ||
        !take_time(&text, unit, &within_day))
        return false;
    *local = !text.length;
    if (!*local && (!take_offset(&text, &offset) || text.length)) return false;
    return narrow((days * DAY_SECONDS - offset) * per_second(unit) + within_day, count);
}

static bool take_time_of_day(fm_str *rest, fm_instant *instant) {
    int64_t seconds, fraction = 0;
    bool has_fraction;
    if (!take_clock(rest, true, &seconds, &has_fraction)) return false;
    if (has_fraction) {
        instant->digits = take_fraction(rest, FM_NANOS, &fraction);
        instant->rest = take_finer_digits(rest);
    }
    instant->nanos = seconds * FM_SECOND_NANOS + fraction;
    return instant->nanos + (instant->rest != FM_REST_NONE) <= FM_DAY_NANOS;
}

static bool read_zone(fm_str text, int64_t *offset) {
    take(&text, ' ');
    return fm_str_equal(text, FM_STR("UTC")) || (take_offset(&text, offset) && !text.length);
}

__attribute__((flatten)) bool fm_instant_parse(fm_str text, fm_instant *instant) {
    fm_str rest = text;
    wide days;
    int64_t offset = 0;
    *instant = (fm_instant){.kind = FM_TIME_OF_DAY};
    if (!take_date(&rest, true, &days)) {
        take(&text, 'T');
        return take_time_of_day(&text, instant) && !text.length;
    }
    instant->kind = FM_DATE;
    if (rest.length) {
        if (!(take(&rest, 'T') || take(&rest, 't') || take(&rest, ' ')) || !take_time_of_day(&rest, instant))
            return false;
        instant->kind = rest.length ? FM_DATETIME : FM_LOCAL_DATETIME;
        if (rest.length && !read_zone(rest, &offset)) return false;
    }
    instant->nanos += (days * DAY_SECONDS - offset) * FM_SECOND_NANOS;
    return true;
}

static fm_logical_type logical_type(fm_instant_kind kind, int digits) {
    static const fm_logical_type types[][3] = {
        [FM_DATE] = {FM_LOGICAL_DATE},
        [FM_TIME_OF_DAY] = {FM_LOGICAL_TIME_MILLIS, FM_LOGICAL_TIME_MICROS},
        [FM_LOCAL_DATETIME] = {FM_LOGICAL_LOCAL_TIMESTAMP_MILLIS, FM_LOGICAL_LOCAL_TIMESTAMP_MICROS,
                               FM_LOGICAL_LOCAL_TIMESTAMP_NANOS},
        [FM_DATETIME] = {FM_LOGICAL_TIMESTAMP_MILLIS, FM_LOGICAL_TIMESTAMP_MICROS,
                         FM_LOGICAL_TIMESTAMP_NANOS},
    };
    return types[kind][(digits > FM_MILLIS) + (digits > FM_MICROS)];
}

bool fm_instant_value(fm_arena *arena, const fm_instant *instant, int digits, fm_rounding rounding,
                      fm_value *value) {
    static const int64_t unit_nanos[] = {
        [0] = FM_DAY_NANOS, [FM_MILLIS] = FM_MILLI_NANOS, [FM_MICROS] = 1000, [FM_NANOS] = 1};
    int64_t count;
    fm_str text;
    if (!fm_instant_count(instant, unit_nanos[digits], rounding, &count)) return false;
    if (instant->kind == FM_DATE) {
        if (count != (int32_t)count) return false;
        text = fm_date_format(arena, count);
    } else if (instant->kind == FM_TIME_OF_DAY) {
        if (!fm_time_format(arena, count, (fm_time_unit)digits, &text)) return false;
    } else {
        text = fm_datetime_format(arena, count, (fm_time_unit)digits, instant->kind == FM_LOCAL_DATETIME);
    }
    *value = fm_string(text);
    value->plain = true;
    value->type = fm_type_logical(logical_type(instant->kind, digits));
    return true;
}
