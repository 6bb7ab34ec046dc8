package ticklease.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static ticklease.tests.Support.bytes;
import static ticklease.tests.Support.until;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.Function;
import ticklease.Admission;
import ticklease.Attempt;
import ticklease.Client;
import ticklease.ClientOptions;
import ticklease.Election;
import ticklease.Holder;
import ticklease.Job;
import ticklease.JobOptions;
import ticklease.JobStatus;
import ticklease.Lease;
import ticklease.LeaseOptions;
import ticklease.Ledger;
import ticklease.Pin;
import ticklease.Running;
import ticklease.Semaphore;
import ticklease.Skip;
import ticklease.SkipReason;
import ticklease.Tick;
import ticklease.Ticklease;
import ticklease.TickleaseException;
import ticklease.Verdict;

/** Performs the steps of one scenario. */
final class Interpreter implements AutoCloseable {
  private final Map<String, Object> objects = new HashMap<>();
  private final Map<Election, Running> candidacies = new HashMap<>();
  private final JobSteps jobSteps = new JobSteps(this);
  private final String movedStore = "memory://" + Support.unique();
  private final List<Client> connected = new ArrayList<>();

  Interpreter(Client a, Client b) {
    objects.put("a", a);
    objects.put("b", b);
  }

  String perform(Step step) throws Exception {
    Object subject = objects.get(step.subject());
    try {
      if (subject instanceof Client client) {
        return client(client, step);
      } else if (subject instanceof Lease lease) {
        return lease(lease, step);
      } else if (subject instanceof Job job) {
        return jobSteps.perform(job, step);
      } else if (subject instanceof Election election) {
        return election(election, step);
      } else if (subject instanceof Semaphore semaphore) {
        return semaphore(semaphore, step);
      } else if (subject instanceof Ledger ledger) {
        return ledger(ledger, step);
      } else if (subject instanceof Pin pin && step.verb().equals("finish")) {
        return ok(pin::finish);
      }
      throw unknown(step);
    } catch (TickleaseException failure) {
      return "error " + word(failure.kind());
    }
  }

  private String client(Client client, Step step) {
    return switch (step.verb()) {
      case "try_acquire" -> keep(step, client.tryAcquire(split(step.first()), step.leaseOptions()));
      case "acquire" -> {
        List<String> keys = split(step.first());
        LeaseOptions options = step.leaseOptions();
        yield keep(
            step,
            step.takeSeconds("wait")
                .map(wait -> client.acquire(keys, wait, options))
                .orElseGet(() -> client.acquire(keys, options)));
      }
      case "holders" ->
          join(client.holders(step.first()), it -> it.key() + ":" + it.owner() + ":" + it.label());
      case "revoke" -> {
        boolean force = step.takeFlag("force").orElse(false);
        yield (force ? client.forceRevoke(step.first()) : client.revoke(step.first()))
            .map(Holder::owner)
            .orElse("none");
      }
      case "renew" -> ok(() -> client.renew((String) objects.get(step.first())));
      case "release" -> String.valueOf(client.release((String) objects.get(step.first())));
      case "job" -> {
        JobOptions job = step.jobOptions();
        job = step.take("limit").map(it -> (Semaphore) objects.get(it)).map(job::limit).orElse(job);
        yield keep(step, client.job(step.first(), job));
      }
      case "semaphore" -> {
        int permits = Integer.parseInt(step.take("permits").orElseThrow());
        yield keep(step, client.semaphore(step.first(), permits));
      }
      case "semaphores" ->
          join(
              client.semaphores(step.first()),
              it -> it.name() + ":" + it.permits() + ":" + it.taken());
      case "election" -> keep(step, client.election(step.first(), step.electionOptions()));
      case "ledger" -> keep(step, client.ledger(step.first()));
      case "jobs" -> join(client.jobs(step.first()), JobStatus::name);
      case "connect_at" -> keep(step, connectAt(client, time(step.first())));
      case "advance" -> ok(() -> client.advance(Step.seconds(step.first())));
      case "close" -> ok(client::close);
      default -> throw unknown(step);
    };
  }

  private Client connectAt(Client like, Instant now) {
    ClientOptions options =
        ClientOptions.defaults().namespace(like.namespace()).owner(like.owner());
    Client client = Ticklease.connect(movedStore + "?now=" + now, options);
    connected.add(client);
    return client;
  }

  @Override
  public void close() {
    connected.forEach(Client::close);
  }

  private String lease(Lease lease, Step step) {
    return switch (step.verb()) {
      case "is_held" -> String.valueOf(lease.isHeld());
      case "release" -> String.valueOf(lease.release());
      case "wait_lost" -> String.valueOf(lease.waitLost(Step.seconds(step.first())));
      case "keys" -> join(lease.keys(), key -> key);
      case "checkpoint" -> lease.checkpoint().map(saved -> new String(saved, UTF_8)).orElse("none");
      case "attempt" -> String.valueOf(((Tick) lease).attempt());
      case "cause" -> ((Tick) lease).cause();
      case "at" -> ((Tick) lease).at().toString();
      case "millis_after" ->
          String.valueOf(Duration.between(time(step.first()), ((Tick) lease).at()).toMillis());
      case "hand_over" -> ok(((Tick) lease)::handOver);
      case "fence_above" ->
          String.valueOf(lease.fence() > ((Lease) objects.get(step.first())).fence());
      case "renew" -> ok(lease::renew);
      case "save_checkpoint" -> ok(() -> lease.saveCheckpoint(bytes(step.first())));
      case "clear_checkpoint" -> ok(lease::clearCheckpoint);
      case "detach" -> keep(step, lease.detach());
      case "finish" -> {
        Tick tick = (Tick) lease;
        yield ok(step.arguments().isEmpty() ? tick::finish : () -> tick.finish(step.first()));
      }
      default -> throw unknown(step);
    };
  }

  private String election(Election election, Step step) throws Exception {
    return switch (step.verb()) {
      case "start" -> ok(() -> candidacies.put(election, election.start(Lease::waitStopping)));
      case "stop" -> ok(candidacies.get(election)::stop);
      case "wait_leader" -> poll(election::isLeader);
      case "members" ->
          join(
              election.members(),
              it -> it.owner() + ":" + it.label() + (it.isLeader() ? ":leader" : ""));
      default -> throw unknown(step);
    };
  }

  private String semaphore(Semaphore semaphore, Step step) {
    int take = step.take("take").map(Integer::valueOf).orElse(1);
    LeaseOptions options = step.leaseOptions();
    return switch (step.verb()) {
      case "try_acquire" -> keep(step, semaphore.tryAcquire(take, options));
      case "acquire" ->
          keep(step, semaphore.acquire(take, step.takeSeconds("wait").orElseThrow(), options));
      case "holders" ->
          join(semaphore.status().holders(), it -> it.owner() + ":" + it.take() + ":" + it.label());
      default -> throw unknown(step);
    };
  }

  private String ledger(Ledger ledger, Step step) {
    return switch (step.verb()) {
      case "put" -> ok(() -> ledger.put(step.first(), bytes(step.second())));
      case "mark_down" -> ok(() -> ledger.markDown(step.first()));
      case "resume" -> ok(() -> ledger.resume(step.first()));
      case "get" ->
          ledger
              .get(step.first(), bytes(step.second()))
              .map(it -> it.isTombstone() ? "tombstone" : "record")
              .orElse("none");
      case "tombstone" -> String.valueOf(ledger.tombstone(step.first(), bytes(step.second())));
      case "admit" -> {
        Admission admission = ledger.admit(step.first(), bytes(step.second()));
        yield admission
            .refusal()
            .map(Interpreter::word)
            .orElseGet(() -> keep(step, admission.get()));
      }
      case "sweep" -> {
        Verdict verdict = verdict(step);
        yield join(ledger.sweep(target -> verdict), it -> it.target() + ":" + it.deleted());
      }
      default -> throw unknown(step);
    };
  }

  private static Verdict verdict(Step step) {
    return switch (step.first()) {
      case "alive" ->
          Verdict.alive(
              step.arguments().stream()
                  .skip(1)
                  .flatMap(ids -> split(ids).stream())
                  .map(Support::bytes)
                  .toList());
      case "gone" -> Verdict.gone();
      case "unreachable" -> Verdict.unreachable();
      case "unknown" -> Verdict.unknown();
      default -> throw unknown(step);
    };
  }

  String keep(Step step, Attempt<?> attempt) {
    return attempt.skip().map(Interpreter::describe).orElseGet(() -> keep(step, attempt.get()));
  }

  private String keep(Step step, Object object) {
    objects.put(step.keepAs(), object);
    return "ok";
  }

  /** A time, or the name of a tick. */
  Instant time(String word) {
    return objects.containsKey(word) ? ((Tick) objects.get(word)).at() : Instant.parse(word);
  }

  /** Whether the condition comes true within 20 s. */
  static String poll(Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + Duration.ofSeconds(20).toNanos();
    until("it is so", () -> condition.call() || System.nanoTime() - deadline > 0);
    return String.valueOf(condition.call());
  }

  static String describe(Skip skip) {
    if (skip.reason() == SkipReason.BUSY && skip.reasonName().equals("limited")) {
      return "skip limited";
    }
    String holder =
        skip.reason() == SkipReason.BUSY ? " " + skip.holder().orElseThrow().owner() : "";
    return "skip " + word(skip.reason()) + holder;
  }

  static String ok(Runnable action) {
    action.run();
    return "ok";
  }

  static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  private static List<String> split(String list) {
    return List.of(list.split(","));
  }

  static <T> String join(List<T> items, Function<T, String> show) {
    return items.isEmpty() ? "none" : String.join(",", items.stream().map(show).toList());
  }

  static AssertionError unknown(Step step) {
    return new AssertionError("unknown step: " + step);
  }
}
