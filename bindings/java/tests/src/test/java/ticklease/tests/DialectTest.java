package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.Date;
import java.util.List;
import java.util.Objects;
import java.util.TimeZone;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.scheduling.support.CronExpression;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.TickleaseException;

/** Cron text and zones mean what they mean to Spring, Quartz and Java. */
final class DialectTest extends TwoClients {
  // In this year February has 29 days, and months end on Saturdays and Sundays.
  private static final Instant START = Instant.parse("2027-06-01T00:00:00Z");
  private static final Instant END = Instant.parse("2028-06-01T00:00:00Z");
  private static final int EXPRESSIONS = 300;

  /** Gives the scheduler's next fire time, or null. */
  private static UnaryOperator<Instant> scheduler(String dialect, String text, ZoneId zone)
      throws ParseException {
    if (dialect.equals("spring")) {
      CronExpression spring = CronExpression.parse(text);
      return after -> {
        ZonedDateTime next = spring.next(after.atZone(zone));
        return next == null ? null : next.toInstant();
      };
    }
    var quartz = new org.quartz.CronExpression(text);
    quartz.setTimeZone(TimeZone.getTimeZone(zone));
    return after -> {
      Date next = quartz.getNextValidTimeAfter(Date.from(after));
      return next == null ? null : next.toInstant();
    };
  }

  private static List<Instant> fireTimes(UnaryOperator<Instant> next, Instant after, Instant end) {
    return Stream.iterate(next.apply(after), Objects::nonNull, next)
        .limit(2000) // With L-30, Spring can give the same time for ever.
        .takeWhile(end::isAfter)
        .toList();
  }

  @ParameterizedTest
  @ValueSource(strings = {"spring", "quartz"})
  void aDialectHasTheFireTimesOfItsSchedulerForAYear(String dialect) {
    CronTexts texts = new CronTexts(1, dialect.equals("quartz"));
    List<String> refused = new ArrayList<>();
    List<String> different = new ArrayList<>();
    for (int compared = 0; compared < EXPRESSIONS; ) {
      String text = texts.next();
      ZoneId zone = ZoneId.of(compared % 2 == 0 ? "UTC" : "Asia/Kolkata");
      List<Instant> theirs;
      try {
        theirs = fireTimes(scheduler(dialect, text, zone), START, END);
      } catch (ParseException | IllegalArgumentException refusedByTheScheduler) {
        continue;
      }
      try {
        Job job = a.job("j", JobOptions.cron(text).dialect(dialect).tz(zone));
        List<Instant> ours = job.ticks(START, theirs.size() + 1);
        if (!ours.stream().filter(END::isAfter).toList().equals(theirs)) {
          different.add(text);
        }
        compared += theirs.isEmpty() ? 0 : 1;
      } catch (TickleaseException refusal) {
        if (!theirs.isEmpty()) {
          refused.add(refusal.getMessage());
        }
      }
    }
    System.out.printf("%s: %d compared, %d refused%n", dialect, EXPRESSIONS, refused.size());
    assertEquals(List.of(), different);
    assertEquals(List.of(), refused.stream().filter(why -> !why.contains(" field ")).toList());
    assertTrue(refused.size() <= EXPRESSIONS / 10, String.join("\n", refused));
  }

  @ParameterizedTest
  @CsvSource({
    "spring, 2027-03-28, ''",
    "spring, 2027-10-31, 00:30 01:30",
    "quartz, 2027-03-28, ''",
    "quartz, 2027-10-31, 01:30"
  })
  void theSchedulersDifferWhenClocksChangeAsTheManualSays(String dialect, String day, String times)
      throws ParseException {
    Instant midnight = Instant.parse(day + "T00:00:00Z");
    Duration half = Duration.ofHours(12);
    UnaryOperator<Instant> next = scheduler(dialect, "0 30 2 * * ?", ZoneId.of("Europe/Paris"));
    Stream<Instant> fired = fireTimes(next, midnight.minus(half), midnight.plus(half)).stream();
    assertEquals(times, String.join(" ", fired.map(it -> ("" + it).substring(11, 16)).toList()));
  }

  @Test
  void everyKindOfZoneIdKeepsItsMeaning() {
    for (String id : "Z UT +02:00 -03:30 +18 GMT+8 UTC-5 UT+05:45:30 Etc/GMT+8 CET".split(" ")) {
      ZoneId zone = ZoneId.of(id);
      for (Instant tick : a.job("j", JobOptions.cron("0 12 1 * *").tz(zone)).ticks(START, 12)) {
        assertEquals(LocalTime.NOON, tick.atZone(zone).toLocalTime(), id);
      }
    }
  }
}
