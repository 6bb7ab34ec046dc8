package ticklease.tests;

import static java.util.stream.Collectors.toList;
import static ticklease.tests.Interpreter.join;
import static ticklease.tests.Interpreter.ok;
import static ticklease.tests.Interpreter.unknown;
import static ticklease.tests.Interpreter.word;
import static ticklease.tests.Support.outcome;

import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import ticklease.Job;
import ticklease.JobStatus;
import ticklease.LeftOut;
import ticklease.Pause;
import ticklease.PauseOptions;
import ticklease.Ran;
import ticklease.Running;
import ticklease.Tick;
import ticklease.TriggerOptions;
import ticklease.Triggered;
import ticklease.Work;

/** Performs the steps of a scenario whose subject is a job. */
final class JobSteps {
  private final Interpreter interpreter;
  private final Map<Job, Running> loops = new HashMap<>();

  JobSteps(Interpreter interpreter) {
    this.interpreter = interpreter;
  }

  String perform(Job job, Step step) throws Exception {
    switch (step.verb()) {
      case "try_tick":
        return interpreter.keep(step, job.tryTick());
      case "try_run":
      case "run_owed":
        return run(job, step);
      case "start":
        return ok(() -> loops.put(job, job.start(tick -> {})));
      case "stop":
        return ok(loops.get(job)::stop);
      case "pause":
        return ok(step.options().isEmpty() ? job::pause : () -> job.pause(pauseOptions(step)));
      case "resume":
        return ok(step.takeFlag("skip").orElse(false) ? job::resumeSkipping : job::resume);
      case "forget":
        return ok(job::forget);
      case "trigger":
        Triggered triggered = job.trigger(triggerOptions(step));
        return triggered.requested().size() + ":" + join(triggered.leftOut(), LeftOut::reason);
      case "cancel_triggers":
        return String.valueOf(job.cancelTriggers());
      default:
        return read(job, step);
    }
  }

  private String read(Job job, Step step) throws Exception {
    switch (step.verb()) {
      case "outcome":
        return word(outcome(job));
      case "is_paused":
        return String.valueOf(job.status().paused().isPresent());
      case "status":
        return field(job.status(), step).map(Object::toString).orElse("none");
      case "wait_status":
        long least = Long.parseLong(step.second());
        return Interpreter.poll(() -> (Long) field(job.status(), step).orElseThrow() >= least);
      case "history":
        return join(
            job.history(Integer.parseInt(step.first())),
            it -> it.outcome() + ":" + it.cause() + ":" + it.attempt());
      case "gaps":
        return join(
            job.history().stream().filter(it -> it.outcome().equals("missed")).collect(toList()),
            it -> it.tick() + "/" + it.lastTick() + "/" + it.count());
      case "ticks":
        Instant after = interpreter.time(step.first());
        return join(job.ticks(after, Integer.parseInt(step.second())), Instant::toString);
      default:
        throw unknown(step);
    }
  }

  private static Optional<?> field(JobStatus status, Step step) {
    switch (step.first()) {
      case "owed":
        return Optional.of(status.owed());
      case "requested":
        return Optional.of(status.requested());
      case "missed":
        return Optional.of(status.missed());
      case "retry_at":
        return status.retryAt();
      case "paused.reason":
        return status.paused().flatMap(Pause::reason);
      case "paused.until":
        return status.paused().flatMap(Pause::until);
      default:
        throw unknown(step);
    }
  }

  private static String run(Job job, Step step) {
    boolean isOnce = step.verb().equals("try_run");
    boolean handsOver = step.takeFlag("hand_over").orElse(false);
    Work<Tick, IOException> work =
        tick -> {
          if (handsOver) {
            tick.handOver();
          }
          if (!step.arguments().isEmpty()) {
            throw new IOException(step.first());
          }
        };
    try {
      Ran ran = isOnce ? job.tryRun(work) : job.runOwed(work);
      return ran.skip().map(Interpreter::describe).orElse(isOnce ? "ran" : "" + ran.runs());
    } catch (IOException failure) {
      return "failed";
    }
  }

  private static PauseOptions pauseOptions(Step step) {
    PauseOptions pause = PauseOptions.defaults();
    pause = step.take("reason").map(pause::reason).orElse(pause);
    return step.takeSeconds("duration").map(pause::duration).orElse(pause);
  }

  private TriggerOptions triggerOptions(Step step) {
    TriggerOptions trigger = TriggerOptions.defaults();
    trigger = step.take("at").map(interpreter::time).map(trigger::at).orElse(trigger);
    trigger = step.take("until").map(interpreter::time).map(trigger::until).orElse(trigger);
    trigger = step.takeFlag("again").map(trigger::again).orElse(trigger);
    trigger = step.takeFlag("dry_run").map(trigger::dryRun).orElse(trigger);
    return step.take("id").map(trigger::id).orElse(trigger);
  }
}
