package ticklease;

/**
 * The functions of ticklease.h: {@code leaseFence} is {@code ticklease_lease_fence}.
 *
 * <p>Pointers are {@code long} and {@code bool} is {@code byte}, since primitives cross the
 * boundary with no conversion. {@link Call} supplies the memory behind the pointers.
 */
final class Abi {
  static final int OK = 0;
  static final int TARGET_DOWN = 20;
  static final int TOMBSTONED = 21;
  static final int DONE = 30;
  static final int EMPTY = 31;

  /** The null pointer, and the absence of a handle. */
  static final long NONE = 0;

  private Abi() {}

  static native int connect(long url, long options, long cancel, long client, long error);

  static native int close(long client, long cancel, long error);

  static native int info(long client, long cancel, long json, long error);

  static native int doctor(long client, long cancel, long json, long error);

  static native int tryAcquire(
      long client, long keys, long keyCount, long options, long cancel, long lease, long error);

  static native int renew(long client, long token, double ttl, long cancel, long error);

  static native int release(long client, long token, long cancel, long wasHeld, long error);

  static native int revoke(long client, long key, byte force, long cancel, long json, long error);

  static native int holders(
      long client, long prefix, long after, long limit, long cancel, long json, long error);

  static native int jobs(
      long client, long prefix, long after, long limit, long cancel, long json, long error);

  static native int jobStatusByName(long client, long name, long cancel, long json, long error);

  static native int pause(long client, long name, long cancel, long error);

  static native int resume(long client, long name, long cancel, long error);

  static native int forget(long client, long name, long cancel, long error);

  static native int deleteJob(long client, long name, long cancel, long error);

  static native int electionNew(long client, long name, long options, long election, long error);

  static native int electionStart(long election, long cancel, long task, long error);

  static native byte electionIsLeader(long election);

  static native int electionMembers(long election, long cancel, long json, long error);

  static native int free(long handle);

  static native int jobNew(long client, long name, long options, long job, long error);

  static native int jobForceTick(long job, long cancel, long tick, long error);

  static native int jobStart(long job, long cancel, long task, long error);

  static native int jobStartOnce(long job, long at, long cancel, long task, long error);

  static native int jobStatus(long job, long cancel, long json, long error);

  static native int leaseId(long lease, long id, long error);

  static native int leaseFence(long lease, long fence, long error);

  static native int leaseKey(long lease, long key, long error);

  static native int leaseKeys(long lease, long json, long error);

  static native int leaseTick(long lease, long at, long attempt, long error);

  static native byte leaseIsHeld(long lease);

  static native int leaseEnsureHeld(long lease, long error);

  static native byte leaseIsStopping(long lease);

  static native byte leaseIsCancelled(long lease);

  static native int leaseRemaining(long lease, long remaining, long error);

  static native int leaseRenew(long lease, double ttl, long cancel, long error);

  static native int leaseCheckpoint(long lease, long checkpoint, long error);

  static native int leaseSaveCheckpoint(
      long lease, long bytes, long length, long cancel, long error);

  static native int leaseClearCheckpoint(long lease, long cancel, long error);

  static native int leaseRelease(long lease, long cancel, long wasHeld, long error);

  static native int leaseAbandon(long lease, long cancel, long wasHeld, long error);

  static native int leaseFinish(long lease, long failure, long cancel, long wasHeld, long error);

  static native int leaseDetach(long lease, long token, long error);

  static native int leaseLetExpire(long lease, long wasHeld, long error);

  static native int ledgerNew(long client, long name, long options, long ledger, long error);

  static native int ledgerGet(
      long ledger, long target, long id, long idLength, long cancel, long json, long error);

  static native int ledgerPut(
      long ledger, long target, long id, long idLength, long cancel, long error);

  static native int ledgerTombstone(
      long ledger, long target, long id, long idLength, long cancel, long isTombstone, long error);

  static native int ledgerAdmit(
      long ledger, long target, long id, long idLength, long cancel, long pin, long error);

  static native int ledgerMarkDown(long ledger, long target, long cancel, long error);

  static native int ledgerResume(long ledger, long target, long cancel, long error);

  static native int ledgerTargets(long ledger, long cancel, long json, long error);

  static native int ledgerSweep(
      long ledger, long options, long under, long cancel, long task, long error);

  static native byte pinIsHeld(long pin);

  static native int pinKeep(long pin, long wasHeld, long error);

  static native int pinFinish(long pin, long cancel, long wasHeld, long error);

  static native int probeTarget(long probe, long target, long error);

  static native int probeWaitCancelledAsync(
      long probe, long cancel, long queue, long tag, long error);

  static native int probeAnswer(
      long probe, int verdict, long ids, long idLengths, long idCount, long error);

  static native int probeFail(long probe, long failure, long error);

  static native long optionsNew();

  static native int optionsSetText(long options, long name, long value, long error);

  static native int optionsSetNumber(long options, long name, double value, long error);

  static native int optionsSetFlag(long options, long name, byte value, long error);

  static native long cancelNew();

  static native int cancelTrigger(long cancel, long error);

  static native int queueNew(long queue, long error);

  static native int queueNext(
      long queue, double wait, long tag, long status, long result, long error);

  static native int acquireAsync(
      long client,
      long keys,
      long keyCount,
      long options,
      long cancel,
      long queue,
      long tag,
      long error);

  static native int jobWaitTickAsync(long job, long cancel, long queue, long tag, long error);

  static native int jobTryTickAsync(
      long job, long at, long cancel, long queue, long tag, long error);

  static native int leaseWaitLostAsync(long lease, long cancel, long queue, long tag, long error);

  static native int leaseWaitStoppingAsync(
      long lease, long cancel, long queue, long tag, long error);

  static native int leaseWaitCancelledAsync(
      long lease, long cancel, long queue, long tag, long error);

  static native int taskNextAsync(long task, long cancel, long queue, long tag, long error);

  static native long version();

  static native int taskNext(long task, long cancel, long work, long error);

  static native int taskStop(long task, long cancel, long error);

  static native int schedulerStart(
      long client, long concurrency, long cancel, long scheduler, long error);

  static native int schedulerAdd(long scheduler, long job, long cancel, long error);

  static native int schedulerRemove(
      long scheduler, long name, long cancel, long wasThere, long error);

  static native int schedulerNames(
      long scheduler, long after, long limit, long cancel, long json, long error);

  static native long textData(long text);

  static native long textLength(long text);

  static native long errorMessage(long error);

  static native long errorDetails(long error);

  static native long errorKindName(long error);

  static native void logSetLevel(int level);

  static native int logNext(double wait, long level, long message);
}
