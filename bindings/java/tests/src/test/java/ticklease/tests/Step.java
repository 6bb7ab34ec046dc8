package ticklease.tests;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import ticklease.ElectionOptions;
import ticklease.JobOptions;
import ticklease.LeaseOptions;

/** One line of tests/scenarios/scenarios.txt. */
record Step(
    String subject,
    String verb,
    List<String> arguments,
    Map<String, String> options,
    String keepAs,
    String expected) {

  static Step parse(String line) {
    String[] sides = line.split(" => ", 2);
    String[] named = sides[0].split(" as ", 2);
    List<String> words = List.of(named[0].split(" "));
    List<String> arguments = new ArrayList<>();
    Map<String, String> options = new HashMap<>();
    for (String word : words.subList(2, words.size())) {
      String[] pair = word.split("=", 2);
      if (pair.length == 2) {
        options.put(pair[0], pair[1].replace('+', ' '));
      } else {
        arguments.add(word);
      }
    }
    String keepAs = named.length == 2 ? named[1] : "";
    return new Step(words.get(0), words.get(1), arguments, options, keepAs, sides[1]);
  }

  static Duration seconds(String text) {
    return Duration.parse("PT" + text + "S");
  }

  String first() {
    return arguments.get(0);
  }

  String second() {
    return arguments.get(1);
  }

  /** Takes an option, so that the runner can tell when one is left over. */
  Optional<String> take(String name) {
    return Optional.ofNullable(options.remove(name));
  }

  Optional<Boolean> takeFlag(String name) {
    return take(name).map(Boolean::valueOf);
  }

  Optional<Duration> takeSeconds(String name) {
    return take(name).map(Step::seconds);
  }

  LeaseOptions leaseOptions() {
    LeaseOptions lease = LeaseOptions.defaults();
    lease = takeSeconds("ttl").map(lease::ttl).orElse(lease);
    lease = takeSeconds("max_hold").map(lease::maxHold).orElse(lease);
    lease = take("label").map(lease::label).orElse(lease);
    return takeFlag("auto_renew").map(lease::autoRenew).orElse(lease);
  }

  JobOptions jobOptions() {
    JobOptions job =
        takeSeconds("every")
            .map(JobOptions::every)
            .orElseGet(() -> JobOptions.cron(take("cron").orElseThrow()));
    job = take("tz").map(job::tz).orElse(job);
    job = take("dialect").map(job::dialect).orElse(job);
    job = takeSeconds("ttl").map(job::ttl).orElse(job);
    job = takeSeconds("catch_up").map(job::catchUp).orElse(job);
    job = takeSeconds("retry_delay").map(job::retryDelay).orElse(job);
    job = takeFlag("checkpoint_per_tick").map(job::checkpointPerTick).orElse(job);
    job = take("history").map(Integer::valueOf).map(job::history).orElse(job);
    return take("attempts").map(Integer::valueOf).map(job::attempts).orElse(job);
  }

  ElectionOptions electionOptions() {
    ElectionOptions election = ElectionOptions.defaults();
    return take("label").map(election::label).orElse(election);
  }
}
