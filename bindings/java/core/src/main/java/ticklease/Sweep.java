package ticklease;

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
      Request<Long> next = Requests.taskNext(task);
      Reply<Long> reply = next.awaitOrCancel();
      for (; reply.isOk(); reply = next.awaitOrCancel()) {
        Handle target = new Handle(reply.value());
        pool.execute(() -> answer(target));
      }
      if (reply.status() != Abi.DONE) {
        throw reply.exception();
      }
      return Json.parse(reply.details()).list(SweepReport::new);
    } finally {
      // After an interruption, this keeps a verdict from being applied once the call has returned.
      Requests.taskStop(task).reply();
      task.free();
    }
  }

  private void answer(Handle target) {
    Interrupter interrupter = new Interrupter();
    interrupter.enter();
    try {
      Requests.probeWaitCancelled(target).start().reply().thenRun(interrupter::interrupt);
      String name = Requests.probeTarget(target).call();
      Objects.requireNonNull(probe.probe(name), "the probe returned null").answer(target);
    } catch (Throwable failure) {
      Requests.probeFail(target, Texts.ofFailure(failure)).call();
    } finally {
      interrupter.leave();
      target.free();
    }
  }
}
