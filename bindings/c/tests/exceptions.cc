extern "C" {
#include "exceptions.h"
}

void throw_number(int number) { throw number; }

int catch_number(void (*body)(void *), void *context) {
    try {
        body(context);
        return 0;
    } catch (int number) {
        return number;
    }
}
