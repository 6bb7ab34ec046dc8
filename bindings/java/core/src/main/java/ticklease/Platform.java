package ticklease;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** What a native library is built for, such as {@code linux-aarch64-musl}. */
final class Platform {
  private static final String FOLDER = "/ticklease/native/";

  /** The build writes it: the folders beside it, with commas between them. */
  private static final String INDEX = FOLDER + "platforms";

  private static final Map<String, String> ALIASES = Map.of("amd64", "x86_64", "arm64", "aarch64");

  /** musl's loader: as Alpine names it, or the file behind Debian's link. */
  private static final Pattern MUSL = Pattern.compile("/ld-musl-[^/\\s]+\\.so|-musl/libc\\.so");

  private final String system;
  private final String name;

  /** From the properties {@code os.name} and {@code os.arch}, and the process's memory map. */
  Platform(String osName, String osArch, String memoryMap) {
    String firstWord = osName.toLowerCase(Locale.ROOT).split(" ", 2)[0];
    system = firstWord.equals("mac") ? "macos" : firstWord;
    String libc = MUSL.matcher(memoryMap).find() ? "-musl" : "-gnu";
    name =
        system + "-" + ALIASES.getOrDefault(osArch, osArch) + (system.equals("linux") ? libc : "");
  }

  /** That of this JVM. A machine may have both C libraries, so it is the loaded one that counts. */
  static Platform current() {
    return new Platform(System.getProperty("os.name"), System.getProperty("os.arch"), memoryMap());
  }

  /** For the build: prints where in the jar's folder a library for this machine goes. */
  public static void main(String[] args) {
    System.out.print(current().path());
  }

  private static String memoryMap() {
    try (InputStream map = new FileInputStream("/proc/self/maps")) {
      return new String(map.readAllBytes(), ISO_8859_1);
    } catch (IOException notLinux) {
      return "";
    }
  }

  String path() {
    return name + (system.equals("macos") ? "/libticklease.1.dylib" : "/libticklease.so.1");
  }

  /** The name of the jar's resource. {@code option} is how to start Java with another library. */
  String bundledLibrary(String option) {
    if (Platform.class.getResource(FOLDER + path()) != null) {
      return FOLDER + path();
    }
    String cure =
        system.equals("windows")
            ? "Windows is not supported"
            : "Build the jar there, or start Java with " + option;
    throw new TickleaseException(
        ErrorKind.UNSUPPORTED,
        String.format(
            "this jar has no native library for %s. It has: %s. %s", name, bundled(), cure));
  }

  private static String bundled() {
    try (InputStream index = Platform.class.getResourceAsStream(INDEX)) {
      return index == null ? "none" : new String(index.readAllBytes(), ISO_8859_1).strip();
    } catch (IOException failure) {
      return "a list that cannot be read (" + failure.getMessage() + ")";
    }
  }
}
