package ticklease;

import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** Keeps one leader among its candidates, and lists them. */
public final class Election {
  private final Handle handle;
  private final String name;

  Election(String name, long handle) {
    this.handle = new Handle(handle);
    this.name = name;
  }

  /** The name, which is also the key of the leader's lease. */
  public String name() {
    return name;
  }

  /**
   * Stands as a candidate, and runs the work on a thread of its own for each term as leader. If the
   * work returns, the candidate stays leader. If it throws, it steps down and stands again.
   */
  public Running start(Work<? super Lease, ?> work) {
    Objects.requireNonNull(work, "work");
    return Running.start(
        Requests.electionStart(handle).call(),
        lease -> WorkRunner.forLoop(new Lease(lease, Lease.EndedBy.TASK, null), work));
  }

  /**
   * Stands as a candidate, and waits until the client is closed. If this thread is interrupted, it
   * steps down and then fails with {@link ErrorKind#CANCELLED}.
   */
  public void run(Work<? super Lease, ?> work) {
    start(work).join();
  }

  /** Whether this candidate leads, by this host's clock. */
  public boolean isLeader() {
    return handle.ask(Abi::electionIsLeader);
  }

  /** The leader as the store shows it. */
  public Optional<Member> leader() {
    return members().stream().filter(Member::isLeader).findFirst();
  }

  /** The live candidates: the leader first, then the rest in the order in which they joined. */
  public List<Member> members() {
    return Requests.electionMembers(handle).call().list(Member::new);
  }
}
