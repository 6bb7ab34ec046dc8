package ticklease;

import static ticklease.Abi.NONE;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** One sweep. The caller's thread hands out the probes, and interrupts those that are given up. */
final class Sweep {
  private static final long POLL_MILLIS = 50;

  private final Handle task;
  private final Probe probe;
  private final Executor pool = Threads.poolOfCaller();
  private final Map<Long, Interrupter> probing = new ConcurrentHashMap<>();

  Sweep(long task, Probe probe) {
    this.task = new Handle(task);
    this.probe = probe;
  }

  List<SweepReport> run() {
    try {
      Reply reply = next();
      for (; reply.isOk(); reply = next()) {
        begin(reply.value());
      }
      if (reply.status() != Abi.DONE) {
        throw reply.exception();
      }
      return Json.parse(reply.details()).list(SweepReport::new);
    } finally {
      // First, so that the failure of an interrupted probe is not taken for a verdict.
      Call.reply(c -> Abi.taskStop(c.of(task), NONE, c.error()));
      task.free();
      probing.values().forEach(Interrupter::interrupt);
    }
  }

  private Reply next() {
    Wait wait = Wait.start(Running.next(task));
    while (true) {
      probing.forEach(
          (request, interrupter) -> {
            if (Abi.probeIsCancelled(request) != 0) {
              interrupter.interrupt();
            }
          });
      try {
        Threads.checkInterrupt();
        return wait.reply().get(POLL_MILLIS, TimeUnit.MILLISECONDS);
      } catch (TimeoutException notYet) {
        continue;
      } catch (InterruptedException | ExecutionException | TickleaseException interruption) {
        // The stop ends the wait. A probe that it brought meanwhile is freed only after that.
        Call.reply(c -> Abi.taskStop(c.of(task), NONE, c.error()));
        Abi.free(wait.reply().join().value());
        throw Threads.interrupted();
      }
    }
  }

  private void begin(long request) {
    Interrupter interrupter = new Interrupter();
    probing.put(request, interrupter);
    pool.execute(
        () -> {
          interrupter.enter();
          try {
            String target = Call.string(c -> Abi.probeTarget(request, c.out(), c.error()));
            Objects.requireNonNull(probe.probe(target), "the probe returned null").answer(request);
          } catch (Throwable failure) {
            Call.run(c -> Abi.probeFail(request, c.prose(failure.toString()), c.error()));
          } finally {
            interrupter.leave();
            probing.remove(request);
            Abi.free(request);
          }
        });
  }
}
