package ticklease.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toList;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static ticklease.tests.Support.CHECKOUT;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;

/** Compiles the code blocks of a page of the manual. */
final class Manual {
  private static final Pattern BLOCK = Pattern.compile("(?ms)^```java\n(.*?)^```");
  private static final Pattern CLASS = Pattern.compile("(?m)^public class (\\w+)");

  private Manual() {}

  static List<String> blocks(String page) throws IOException {
    return BLOCK
        .matcher(Files.readString(CHECKOUT.resolve(page)))
        .results()
        .map(it -> it.group(1))
        .collect(toList());
  }

  /** Compiles sources, each with one public class, into the folder. */
  static URLClassLoader compile(Path folder, List<String> sources, String... options)
      throws IOException {
    List<String> arguments =
        new ArrayList<>(List.of("-Xlint:all", "-Werror", "-parameters", "-proc:none"));
    arguments.addAll(List.of("-encoding", "UTF-8", "-cp", Jvm.CLASS_PATH, "-d", folder.toString()));
    arguments.addAll(List.of(options));
    for (String source : sources) {
      String name = CLASS.matcher(source).results().findFirst().orElseThrow().group(1);
      arguments.add(Files.writeString(folder.resolve(name + ".java"), source).toString());
    }
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    int status =
        ToolProvider.getSystemJavaCompiler()
            .run(null, errors, errors, arguments.toArray(String[]::new));
    assertEquals(0, status, errors.toString(UTF_8));
    return new URLClassLoader(new java.net.URL[] {folder.toUri().toURL()});
  }
}
