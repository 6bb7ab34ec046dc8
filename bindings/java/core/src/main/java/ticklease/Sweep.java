package ticklease;

import static ticklease.Abi.NONE;

import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;

/** One sweep. The caller's thread hands the probes to the pool. */
final class Sweep {
  private final Handle task;
  private final Probe probe;
  private final Executor pool = Threads.poolOfCaller();

  Sweep(long task, Probe probe) {
    this.task = new Handle(task);
    this.probe = probe;
  }

  List<SweepReport> run() {
    try {
      Reply reply = Wait.await(Running.next(task));
      for (; reply.isOk(); reply = Wait.await(Running.next(task))) {
        Handle request = new Handle(reply.value());
        pool.execute(() -> answer(request));
      }
      if (reply.status() != Abi.DONE) {
        throw reply.exception();
      }
      return Json.parse(reply.details()).list(SweepReport::new);
    } finally {
      // After an interruption, this keeps a verdict from being applied once the call has returned.
      Call.reply(c -> Abi.taskStop(c.of(task), NONE, c.error()));
      task.free();
    }
  }

  private void answer(Handle request) {
    Interrupter interrupter = new Interrupter();
    interrupter.enter();
    try {
      Wait.start(
              (c, cancel, queue, tag) ->
                  Abi.probeWaitCancelledAsync(c.of(request), cancel, queue, tag, c.error()))
          .reply()
          .thenRun(interrupter::interrupt);
      String target = Call.string(c -> Abi.probeTarget(c.of(request), c.out(), c.error()));
      Objects.requireNonNull(probe.probe(target), "the probe returned null").answer(request);
    } catch (Throwable failure) {
      Call.run(c -> Abi.probeFail(c.of(request), c.prose(Texts.ofFailure(failure)), c.error()));
    } finally {
      interrupter.leave();
      request.free();
    }
  }
}
