package ticklease;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * The native memory of one call to {@link Abi}: its arguments, its outputs and its error.
 *
 * <p>These are pooled, so that most calls allocate no native memory. The pool is not thread-local,
 * since there may be millions of virtual threads.
 */
final class CallMemory implements AutoCloseable {
  private static final int SIZE = 2048;
  private static final int OUTPUTS = 3;
  private static final int ERROR = OUTPUTS * Long.BYTES;
  private static final int ARGUMENTS = ERROR + Long.BYTES;
  private static final int POOLED = 64;

  /** Pooled ones lie this far apart, so that threads share no cache line. */
  private static final int STRIDE = 16;

  private static final AtomicReferenceArray<CallMemory> POOL =
      new AtomicReferenceArray<>(POOLED * STRIDE);

  private final long address = Jna.allocate(SIZE);
  private final ByteBuffer memory = Jna.view(address, SIZE);
  private final List<Long> overflow = new ArrayList<>();
  private final List<Handle> inUse = new ArrayList<>();
  private int used = ARGUMENTS;

  private CallMemory() {}

  static CallMemory open() {
    CallMemory pooled = POOL.getAndSet(slot(), null);
    return pooled == null ? new CallMemory() : pooled;
  }

  private static int slot() {
    return (System.identityHashCode(Thread.currentThread()) & (POOLED - 1)) * STRIDE;
  }

  /** Copies a text handle's bytes, and frees it. */
  static byte[] takeBytes(long text) {
    try {
      return Jna.bytes(Abi.textData(text), (int) Abi.textLength(text));
    } finally {
      Abi.free(text);
    }
  }

  static String takeString(long text) {
    return new String(takeBytes(text), UTF_8);
  }

  void expect(int expected, int status) {
    if (status != expected) {
      throw Reply.ofError(status, memory.getLong(ERROR)).exception();
    }
  }

  /** The first output after a success, and otherwise the error object. */
  long result(int status) {
    return memory.getLong(status == Abi.OK ? 0 : ERROR);
  }

  long error() {
    return address + ERROR;
  }

  /** Cleared, since a {@code bool} fills only a part of it. */
  long out(int index) {
    memory.putLong(index * Long.BYTES, 0);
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
  long message(String text) {
    return text == null ? Abi.NONE : bytes(text.replace("\0", "\\0").getBytes(UTF_8));
  }

  long texts(List<String> texts) {
    long[] pointers = new long[texts.size()];
    for (int index = 0; index < pointers.length; index++) {
      pointers[index] = text(texts.get(index));
    }
    return longs(pointers);
  }

  long byteArrays(List<byte[]> arrays) {
    return longs(arrays.stream().mapToLong(this::bytes).toArray());
  }

  long lengths(List<byte[]> arrays) {
    return longs(arrays.stream().mapToLong(array -> array.length).toArray());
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
    memory.position(start).put(bytes).put(start + length, (byte) 0);
    return address + start;
  }

  private long longs(long[] values) {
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
