/**
 * Runs a periodic job once per tick across replicas. Start at {@link ticklease.Ticklease}.
 *
 * <p>Every class is thread-safe. Failures are {@link ticklease.TickleaseException}s, and contention
 * is a {@link ticklease.Skip}. A call that waits heeds interruption: it fails with {@link
 * ticklease.ErrorKind#CANCELLED} and leaves the thread's interrupt flag set. Other calls are
 * bounded by the client's timeout. No argument may be null unless its method says so.
 */
package ticklease;
