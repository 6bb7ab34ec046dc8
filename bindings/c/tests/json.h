/* Reads the library's JSON, which has no white space. A path is like "items.0.key". */
#ifndef JSON_H
#define JSON_H

/* The value at the path, or NULL. */
const char *json_find(const char *json, const char *path);

/* A string's content or any other value's source, in a buffer of `format`. "null" if it is absent.
 */
const char *json_text(const char *json, const char *path);

#endif
