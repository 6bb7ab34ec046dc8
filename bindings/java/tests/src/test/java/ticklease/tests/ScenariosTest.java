package ticklease.tests;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static ticklease.tests.Support.CHECKOUT;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@Tag("store")
class ScenariosTest extends TwoClients {
  static Stream<Named<List<String>>> scenarios() throws IOException {
    String text = Files.readString(CHECKOUT.resolve("tests/scenarios/scenarios.txt"));
    return Stream.of(text.split("(?m)^scenario "))
        .skip(1)
        .map(
            block ->
                block.lines().filter(line -> !line.isBlank() && !line.startsWith("#")).toList())
        .map(lines -> Named.of(lines.get(0), lines.subList(1, lines.size())));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("scenarios")
  void the_shared_scenario_holds(List<String> lines) throws Exception {
    try (Interpreter interpreter = new Interpreter(a, b)) {
      for (String line : lines) {
        Step step = Step.parse(line);
        assertEquals(step.expected(), interpreter.perform(step), line);
        assertEquals(Map.of(), step.options(), "unknown options");
      }
    }
  }
}
