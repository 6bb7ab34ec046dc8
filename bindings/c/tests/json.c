#include "json.h"

#include <stdlib.h>
#include <string.h>

#include "check.h"

static const char *end_of(const char *at) {
    for (int depth = 0; *at && (depth > 0 || !strchr(",:]}", *at)); at++) {
        if (*at == '"') {
            for (at++; *at != '"'; at++) at += *at == '\\';
        }
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    }
    return at;
}

static const char *child(const char *json, const char *name, size_t length) {
    if ((*json != '{' && *json != '[') || strchr("]}", json[1])) return NULL;
    const char *at = json;
    int index = 0;
    do {
        bool is_it = index++ == atoi(name);
        if (at++, *json == '{') {
            is_it = strncmp(at + 1, name, length) == 0 && at[length + 1] == '"';
            at = end_of(at) + 1;
        }
        if (is_it) return at;
        at = end_of(at);
    } while (*at == ',');
    return NULL;
}

const char *json_find(const char *json, const char *path) {
    while (json && *path) {
        size_t length = strcspn(path, ".");
        json = child(json, path, length);
        path += length + (path[length] == '.');
    }
    return json;
}

const char *json_text(const char *json, const char *path) {
    const char *value = json_find(json, path);
    if (!value) return "null";
    char *text = format("%.*s", (int)(end_of(value) - value), value), *out = text;
    if (*text != '"') return text;
    for (const char *in = text + 1; *in != '"'; in++) {
        if (*in == '\\') CHECK(strchr("\"\\", *++in));
        *out++ = *in;
    }
    *out = '\0';
    return text;
}
