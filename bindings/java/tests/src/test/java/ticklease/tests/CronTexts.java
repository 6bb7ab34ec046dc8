package ticklease.tests;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/** Makes expressions for Spring or Quartz that fire a few times a day at most. */
final class CronTexts {
  private static final String MONTHS = "JAN Feb mar APR MAY JUN JUL AUG SEP OCT NOV DEC";
  private static final String WEEKDAYS = "SUN Mon tue WED THU FRI SAT";

  private final Random random;
  private final boolean forQuartz;

  CronTexts(long seed, boolean forQuartz) {
    this.random = new Random(seed);
    this.forQuartz = forQuartz;
  }

  String next() {
    List<String> fields = new ArrayList<>();
    int varied = random.nextInt(4);
    for (int count : new int[] {60, 60, 24}) {
      fields.add(fields.size() == varied ? clock(count) : number(0, count - 1));
    }
    String day = list(() -> range(1, 31, ""), specialDay());
    String weekday = list(() -> range(forQuartz ? 1 : 0, 7, WEEKDAYS), specialWeekday());
    // Quartz takes only one of the two.
    int leftOut = random.nextInt(forQuartz ? 2 : 5);
    fields.add(leftOut == 0 ? "?" : day);
    fields.add(list(() -> range(1, 12, MONTHS), "*"));
    fields.add(leftOut == 1 ? "?" : weekday);
    return String.join(" ", fields) + (forQuartz ? oneOf("", " *") : "");
  }

  private String clock(int count) {
    int first = random.nextInt(count);
    String last = number(0, count - 1);
    String step = "/" + number(count / 3, count - 1);
    return oneOf(
        first + "-" + (first + 2) % count,
        first + "," + last,
        first + "-" + last + step,
        oneOf("*", "", "" + first) + step);
  }

  private String list(Supplier<String> item, String special) {
    String second = random.nextInt(5) == 0 ? special : item.get();
    return oneOf("*", item.get(), item.get(), special, item.get() + "," + second);
  }

  private String range(int min, int max, String names) {
    boolean isNamed = !names.isEmpty() && random.nextInt(3) == 0;
    Supplier<String> value = () -> isNamed ? oneOf(names.split(" ")) : number(min, max);
    String first = value.get();
    String span = first + "-" + value.get();
    String step = "/" + number(1, 5);
    return oneOf(first, span, span + step, first + step, "*" + step);
  }

  private String specialDay() {
    return oneOf("L", "LW", "L-" + number(0, 30), number(1, 31) + "W");
  }

  private String specialWeekday() {
    String day = oneOf(number(forQuartz ? 1 : 0, 7), oneOf(WEEKDAYS.split(" ")));
    return oneOf("L", day + "L", day + "#" + number(1, 5), day + "#" + number(1, 5));
  }

  private String number(int min, int max) {
    return "" + random.nextInt(min, max + 1);
  }

  private String oneOf(String... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
