package ticklease.spring;

import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import org.springframework.format.annotation.DurationFormat;
import org.springframework.format.datetime.standard.DurationFormatterUtils;
import org.springframework.scheduling.annotation.Scheduled;
import org.springframework.util.StringUtils;
import org.springframework.util.StringValueResolver;
import ticklease.JobOptions;

/**
 * Reads the two annotations as Spring would, into a job's options. Text that Spring cannot read is
 * an {@link IllegalArgumentException}. The library checks the rest.
 */
final class Attributes {
  /** What the annotations have for a number that is not given. */
  private static final int NOT_GIVEN = -1;

  private final StringValueResolver placeholders;

  Attributes(StringValueResolver placeholders) {
    this.placeholders = placeholders;
  }

  /** Empty if it is not given. */
  String text(String attribute) {
    String resolved = placeholders.resolveStringValue(attribute);
    return resolved == null ? "" : resolved.strip();
  }

  JobOptions options(Scheduled scheduled, OncePerTick once) {
    JobOptions options = schedule(scheduled);
    options = with(options, JobOptions::retryDelay, "retryDelay", once.retryDelay());
    options = with(options, JobOptions::catchUp, "catchUp", once.catchUp());
    options = with(options, JobOptions::late, "late", once.late());
    options = with(options, JobOptions::offset, "offset", once.offset());
    options = with(options, JobOptions::grace, "grace", once.grace());
    options = with(options, JobOptions::ttl, "ttl", once.ttl());
    options = with(options, JobOptions::maxHold, "maxHold", once.maxHold());
    options = once.attempts() == NOT_GIVEN ? options : options.attempts(once.attempts());
    options = once.history() == NOT_GIVEN ? options : options.history(once.history());
    options = once.spread() ? options.spread(true) : options;
    String limit = text(once.limit());
    options = limit.isEmpty() ? options : options.limit(limit);
    return options
        .checkpointPerTick(once.checkpointPerTick())
        .runOnStart(once.runOnStart())
        .label(text(once.label()));
  }

  Duration initialDelay(Scheduled it) {
    return period("initialDelay", it.initialDelay(), it.initialDelayString(), it.timeUnit())
        .orElse(Duration.ZERO);
  }

  private JobOptions schedule(Scheduled it) {
    List<JobOptions> given = new ArrayList<>();
    String cron = text(it.cron());
    if (!cron.isEmpty()) {
      given.add(cron(cron, text(it.zone())));
    }
    period("fixedRate", it.fixedRate(), it.fixedRateString(), it.timeUnit())
        .ifPresent(period -> given.add(JobOptions.every(period)));
    period("fixedDelay", it.fixedDelay(), it.fixedDelayString(), it.timeUnit())
        .ifPresent(period -> given.add(JobOptions.every(period)));
    if (given.size() != 1) {
      throw new IllegalArgumentException(
          "its @Scheduled must have exactly one of cron, fixedRate and fixedDelay");
    }
    return given.get(0);
  }

  private static JobOptions cron(String expression, String zone) {
    JobOptions options = JobOptions.cron(expression);
    if (expression.equals(Scheduled.CRON_DISABLED)) {
      return options;
    }
    return options
        .dialect("spring")
        .tz(
            zone.isEmpty()
                ? ZoneId.systemDefault()
                : StringUtils.parseTimeZoneString(zone).toZoneId());
  }

  /** One of {@code @Scheduled}'s durations, each of which has a number's form and a text's. */
  private Optional<Duration> period(String name, long number, String attribute, TimeUnit unit) {
    String text = text(attribute);
    if (text.isEmpty()) {
      return number < 0 ? Optional.empty() : Optional.of(Duration.of(number, unit.toChronoUnit()));
    }
    if (number >= 0) {
      throw new IllegalArgumentException("give " + name + " or " + name + "String, not both");
    }
    return Optional.of(parse(name + "String", text, unit));
  }

  private JobOptions with(
      JobOptions options,
      BiFunction<JobOptions, Duration, JobOptions> set,
      String name,
      String attribute) {
    String text = text(attribute);
    if (text.isEmpty()) {
      return options;
    }
    // Spring would take it for milliseconds, which is seldom what was meant.
    if (text.matches("\\+?0*[1-9][0-9]*")) {
      throw new IllegalArgumentException(
          "%s is \"%s\", which has no unit; write %2$ss for seconds".formatted(name, text));
    }
    return set.apply(options, parse(name, text, TimeUnit.MILLISECONDS));
  }

  private static Duration parse(String name, String text, TimeUnit unit) {
    try {
      return DurationFormatterUtils.detectAndParse(
          text, DurationFormat.Unit.fromChronoUnit(unit.toChronoUnit()));
    } catch (IllegalArgumentException unreadable) {
      throw new IllegalArgumentException(
          "%s is \"%s\"; give a duration such as 90s, 1h30m, 7d or PT5M".formatted(name, text),
          unreadable);
    }
  }
}
