package ticklease;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.ToIntFunction;

/**
 * The native memory of one call to {@link Abi}: its arguments, its outputs and its error.
 *
 * <p>Calls are pooled, so that most allocate no native memory. The pool is not thread-local, since
 * there may be millions of virtual threads.
 */
final class Call implements AutoCloseable {
  private static final int SIZE = 2048;
  private static final int OUTPUTS = 3;
  private static final int ERROR = OUTPUTS * Long.BYTES;
  private static final int ARGUMENTS = ERROR + Long.BYTES;
  private static final int POOLED = 64;

  /** Pooled calls lie this far apart, so that threads share no cache line. */
  private static final int STRIDE = 16;

  private static final AtomicReferenceArray<Call> POOL =
      new AtomicReferenceArray<>(POOLED * STRIDE);

  private final long address = Jna.allocate(SIZE);
  private final ByteBuffer memory = Jna.view(address, SIZE);
  private final List<Long> overflow = new ArrayList<>();
  private final List<Handle> inUse = new ArrayList<>();
  private int used = ARGUMENTS;

  private Call() {}

  static Call open() {
    Call call = POOL.getAndSet(slot(), null);
    return call == null ? new Call() : call;
  }

  private static int slot() {
    return (System.identityHashCode(Thread.currentThread()) & (POOLED - 1)) * STRIDE;
  }

  /** Calls a function whose first output, if it has one, is a handle or a number. */
  static Reply reply(ToIntFunction<Call> function) {
    try (Call call = open()) {
      int status = function.applyAsInt(call);
      return Reply.of(status, call.memory.getLong(status == Abi.OK ? 0 : ERROR));
    }
  }

  /** Like {@link #reply}, and throws unless it succeeds. */
  static long run(ToIntFunction<Call> function) {
    return reply(function).get();
  }

  /** Calls a function whose output is a {@code bool}. */
  static boolean flag(ToIntFunction<Call> function) {
    try (Call call = open()) {
      call.check(function.applyAsInt(call));
      return call.memory.get(0) != 0;
    }
  }

  /** Calls a function whose output is text. */
  static String string(ToIntFunction<Call> function) {
    return takeString(run(function));
  }

  /** Calls a function whose output is JSON. */
  static Json json(ToIntFunction<Call> function) {
    return Json.parse(string(function));
  }

  /** Copies a text handle's bytes, and frees it. */
  static byte[] take(long text) {
    try {
      return Jna.bytes(Abi.textData(text), (int) Abi.textLength(text));
    } finally {
      Abi.free(text);
    }
  }

  static String takeString(long text) {
    return new String(take(text), UTF_8);
  }

  void check(int status) {
    if (status != Abi.OK) {
      throw Reply.of(status, memory.getLong(ERROR)).exception();
    }
  }

  long error() {
    return address + ERROR;
  }

  long out() {
    return address;
  }

  long out(int index) {
    return address + index * Long.BYTES;
  }

  long longAt(int index) {
    return memory.getLong(index * Long.BYTES);
  }

  int intAt(int index) {
    return memory.getInt(index * Long.BYTES);
  }

  /** The handle's number. The handle is not collected before the call ends. */
  long of(Handle handle) {
    if (handle == null) {
      return Abi.NONE;
    }
    inUse.add(handle);
    return handle.number();
  }

  long text(String text) {
    // C would cut the text at a NUL, and a lone surrogate becomes "?": two keys would be one.
    for (int index = 0; index < text.length(); ) {
      int point = text.codePointAt(index);
      if (point == 0 || (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE)) {
        throw new TickleaseException(
            ErrorKind.INVALID_ARGUMENT, "text must not hold a NUL or an unpaired surrogate");
      }
      index += Character.charCount(point);
    }
    return bytes(text.getBytes(UTF_8));
  }

  long textOrNull(String text) {
    return text == null ? Abi.NONE : text(text);
  }

  /** Text that is only shown, and so is mended and never refused. It may be null. */
  long prose(String text) {
    return text == null ? Abi.NONE : bytes(text.replace("\0", "\\0").getBytes(UTF_8));
  }

  long texts(List<String> texts) {
    long[] pointers = new long[texts.size()];
    for (int index = 0; index < pointers.length; index++) {
      pointers[index] = text(texts.get(index));
    }
    return longs(pointers);
  }

  /** A copy, with a NUL after it. */
  long bytes(byte[] bytes) {
    int length = bytes.length;
    if (length >= SIZE - used) {
      long start = spill(length + 1L);
      Jna.view(start, length + 1).put(bytes).put((byte) 0);
      return start;
    }
    int start = reserve(length + 1);
    memory.put(start, bytes).put(start + length, (byte) 0);
    return address + start;
  }

  long longs(long[] values) {
    int size = Math.multiplyExact(values.length, Long.BYTES);
    if (size >= SIZE - used) {
      long start = spill(size + 1L);
      Jna.view(start, size + 1).asLongBuffer().put(values);
      return start;
    }
    int start = reserve(size);
    for (int index = 0; index < values.length; index++) {
      memory.putLong(start + index * Long.BYTES, values[index]);
    }
    return address + start;
  }

  private int reserve(int size) {
    int start = used;
    used += (size + Long.BYTES - 1) & -Long.BYTES;
    return start;
  }

  private long spill(long size) {
    long start = Jna.allocate(size);
    overflow.add(start);
    return start;
  }

  @Override
  public void close() {
    overflow.forEach(Jna::free);
    overflow.clear();
    inUse.clear();
    used = ARGUMENTS;
    if (!POOL.compareAndSet(slot(), null, this)) {
      Jna.free(address);
    }
  }
}
