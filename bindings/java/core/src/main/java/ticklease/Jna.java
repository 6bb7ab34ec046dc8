package ticklease;

import com.sun.jna.FunctionMapper;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Loads the native library and reaches native memory. No other class names JNA. */
final class Jna {
  private static final String LIBRARY_PROPERTY = "ticklease.library";
  private static final String SET_FOLDER =
      "-Djna.tmpdir=FOLDER, a folder that is writable and not mounted noexec";
  private static final String SET_FILE =
      "-D" + LIBRARY_PROPERTY + "=FILE, a build of libticklease of this version";

  /** Without RTLD_GLOBAL, so that the copies of two class loaders do not call each other. */
  private static final int RTLD_NOW = 2;

  private static volatile boolean loaded;

  /** Kept, as JNA closes a library that is collected. */
  private static NativeLibrary library;

  private Jna() {}

  /** Binds {@link Abi}, once. A failure is thrown to each caller. */
  static void load() {
    if (loaded) {
      return;
    }
    try {
      // JNA starts a thread that never ends, and that must inherit nothing from the caller's.
      CompletableFuture.runAsync(
              Jna::loadOnce, body -> Threads.daemon("ticklease-load", body).start())
          .join();
    } catch (CompletionException failure) {
      throw TickleaseException.relayed(failure.getCause());
    }
  }

  private static synchronized void loadOnce() {
    if (loaded) {
      return;
    }
    String path = System.getProperty(LIBRARY_PROPERTY, "");
    // First, as JNA may not load either on a platform that the jar lacks.
    String resource = path.isEmpty() ? Platform.current().bundledLibrary(SET_FILE) : null;
    try {
      if (Native.POINTER_SIZE != Long.BYTES) {
        throw new TickleaseException(ErrorKind.UNSUPPORTED, "ticklease needs a 64-bit JVM");
      }
    } catch (LinkageError cause) {
      throw unloadable("JNA's native library", SET_FOLDER, cause);
    }
    try {
      library = path.isEmpty() ? openBundled(resource) : open(new File(path));
      Native.register(Abi.class, library);
      loaded = true;
    } catch (IOException | LinkageError cause) {
      throw path.isEmpty()
          ? unloadable("the jar's native library", SET_FOLDER + ", or with " + SET_FILE, cause)
          : unloadable(path, SET_FILE, cause);
    }
  }

  private static TickleaseException unloadable(String what, String cure, Throwable cause) {
    return new TickleaseException(
        ErrorKind.UNSUPPORTED,
        what + " cannot be loaded. Start Java with " + cure + ". The cause: " + cause.getMessage(),
        cause);
  }

  private static NativeLibrary openBundled(String resource) throws IOException {
    File file = Native.extractFromResourcePath(resource, Jna.class.getClassLoader());
    try {
      return open(file);
    } finally {
      // A resource that is in no jar is used where it lies, and is not JNA's copy.
      if (file.getName().startsWith("jna")) {
        file.delete();
      }
    }
  }

  private static NativeLibrary open(File file) throws IOException {
    // JNA would go on to search for a library of the same name.
    if (!file.isFile()) {
      throw new IOException(file + " is not a file");
    }
    FunctionMapper names =
        (unused, method) ->
            "ticklease_" + method.getName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT);
    return NativeLibrary.getInstance(
        file.getAbsolutePath(),
        Map.of(Library.OPTION_OPEN_FLAGS, RTLD_NOW, Library.OPTION_FUNCTION_MAPPER, names));
  }

  static long allocate(long size) {
    long address = Native.malloc(size);
    if (address == Abi.NONE) {
      throw new OutOfMemoryError("cannot allocate " + size + " bytes of native memory");
    }
    return address;
  }

  static void free(long address) {
    Native.free(address);
  }

  static ByteBuffer view(long address, int size) {
    return new Pointer(address).getByteBuffer(0, size).order(ByteOrder.nativeOrder());
  }

  static byte[] bytes(long address, int length) {
    return new Pointer(address).getByteArray(0, length);
  }

  static String string(long address) {
    return new Pointer(address).getString(0, "UTF-8");
  }
}
