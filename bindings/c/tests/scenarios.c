/* Runs tests/scenarios/scenarios.txt. The README beside it has the format. */
#include "scenarios.h"

#include <stdio.h>
#include <time.h>

static struct object objects[32];
static size_t object_count;

struct object *object_called(const char *name) {
    for (size_t i = object_count; i-- > 0;) {
        if (strcmp(objects[i].name, name) == 0) return &objects[i];
    }
    FAIL("nothing is called %s", name);
}

int64_t time_called(const char *word) {
    struct tm time = {0};
    if (strptime(word, "%Y-%m-%dT%H:%M:%SZ", &time)) return timegm(&time) * 1000000LL;
    return time_of(object_called(word)->handle);
}

static void keep(struct object object, const char *name) {
    CHECK(object_count < COUNT(objects));
    snprintf(object.name, sizeof object.name, "%s", name);
    objects[object_count++] = object;
}

static void end_scenario(void) {
    while (object_count > 0) {
        struct object *object = &objects[--object_count];
        if (object->verbs == client_verbs) OK(ticklease_close, object->handle, 0);
        FREE(object->handle);
    }
}

static void take_option(struct step *step, const char *word) {
    const char *value = strchr(word, '=') + 1,
               *name = format("%.*s", (int)(value - word - 1), word);
    step->has_options = true;
    bool flag = strcmp(value, "true") == 0;
    if (strcmp(name, "force") == 0) step->force = flag;
    else if (strcmp(name, "skip") == 0) step->skip = flag;
    else if (strcmp(name, "hand_over") == 0) step->hand_over = flag;
    else if (strcmp(name, "at") == 0) step->at = time_called(value);
    else if (strcmp(name, "until") == 0) step->until = time_called(value);
    else if (strcmp(name, "limit") == 0) set_option(step->options, object_called(value)->limit);
    else set_option(step->options, word);
    if (strncmp(word, "permits=", 8) == 0) step->permits = atoi(value);
}

static void run_step(char *line) {
    char *expected = strstr(line, " => "), *word;
    CHECK(expected);
    *expected = '\0';
    struct step step = {.options = ticklease_options_new()};
    step.subject = object_called(strsep(&line, " "));
    step.verb = strsep(&line, " ");
    const char *name = NULL;
    for (size_t count = 0; (word = strsep(&line, " "));) {
        if (strcmp(word, "as") == 0) {
            name = strsep(&line, " ");
        } else if (strchr(word, '=')) {
            take_option(&step, word);
        } else {
            CHECK(count < COUNT(step.words));
            step.words[count++] = word;
        }
    }
    const char *result = step.subject->verbs(&step);
    if (!result) FAIL("the verb is unknown");
    if (strcmp(result, expected + 4) != 0) {
        FAIL("got %s (%s)", result, step.error ? ticklease_error_message(step.error) : "no error");
    }
    if (name) keep(step.made, name);
    else FREE(step.made.handle);
    FREE(step.options);
    FREE(step.error);
}

TEST(the_shared_scenarios_pass) {
    FILE *file = fopen(CHECKOUT "/tests/scenarios/scenarios.txt", "r");
    CHECK(file);
    int steps = 0;
    char line[512], place[600];
    about = place;
    for (int number = 1; fgets(line, sizeof line, file); number++) {
        line[strcspn(line, "\n")] = '\0';
        snprintf(place, sizeof place, "line %d, %s", number, line);
        if (strncmp(line, "scenario ", 9) == 0) {
            end_scenario();
            new_namespace();
            keep((struct object){.verbs = client_verbs, .handle = client_of("a"), .owner = "a"},
                 "a");
            keep((struct object){.verbs = client_verbs, .handle = client_of("b"), .owner = "b"},
                 "b");
        } else if (*line && *line != '#') {
            run_step(line);
            steps++;
        }
    }
    end_scenario();
    fclose(file);
    CHECK(steps > 0);
}
