#include "mock.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static int behaviour_now, unanswered;

void mock_behave(enum behaviour behaviour) {
    __atomic_store_n(&behaviour_now, behaviour, __ATOMIC_SEQ_CST);
}

int mock_unanswered(void) { return __atomic_load_n(&unanswered, __ATOMIC_SEQ_CST); }

/* Reads a request after its first byte, and keeps the first letter of its command. */
static bool read_request(FILE *in, int *letter) {
    char line[32];
    int words, length;
    if (!fgets(line, sizeof line, in) || sscanf(line, "%d", &words) != 1) return false;
    for (*letter = 0; words > 0; words--) {
        if (!fgets(line, sizeof line, in) || sscanf(line, "$%d", &length) != 1) return false;
        for (length += 2; length > 0; length--) {
            int byte = getc(in);
            if (!*letter) *letter = byte;
        }
    }
    return true;
}

static void *serve(void *context) {
    int connection = (int)(intptr_t)context, letter;
    FILE *in = fdopen(connection, "r");
    while (getc(in) != EOF) {
        int behaviour = __atomic_load_n(&behaviour_now, __ATOMIC_SEQ_CST);
        if (behaviour != ANSWER) __atomic_add_fetch(&unanswered, 1, __ATOMIC_SEQ_CST);
        if (behaviour == HANG_UP || !read_request(in, &letter)) break;
        if (behaviour == STAY_SILENT) continue;
        /* EVALSHA gets the time, no numbers and no entries. */
        char reply[64] = "+OK\r\n";
        if (letter == 'E') sprintf(reply, "*3\r\n:%ld000000\r\n*0\r\n*0\r\n", (long)time(NULL));
        send(connection, reply, strlen(reply), MSG_NOSIGNAL);
    }
    /* An end of stream and then a reset is what makes the writer's error EPIPE. */
    shutdown(connection, SHUT_WR);
    fclose(in);
    return NULL;
}

static void detach(void *(*run)(void *), int descriptor) {
    pthread_t thread;
    SAME(pthread_create(&thread, NULL, run, (void *)(intptr_t)descriptor), 0);
    pthread_detach(thread);
}

static void *accept_all(void *listener) {
    for (int connection; (connection = accept((int)(intptr_t)listener, NULL, NULL)) >= 0;) {
        detach(serve, connection);
    }
    return NULL;
}

int mock_start(enum behaviour behaviour) {
    mock_behave(behaviour);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), small = 2048;
    /* So that a large request is still being written when the connection closes. */
    SAME(setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &small, sizeof small), 0);
    SAME(bind(listener, (struct sockaddr *)&address, size), 0);
    SAME(listen(listener, 64), 0);
    SAME(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    detach(accept_all, listener);
    return ntohs(address.sin_port);
}

int connection_to(int port) {
    for (int descriptor = 0; descriptor < 1024; descriptor++) {
        struct sockaddr_in peer = {0};
        socklen_t size = sizeof peer;
        getpeername(descriptor, (struct sockaddr *)&peer, &size);
        if (peer.sin_family == AF_INET && ntohs(peer.sin_port) == port) return descriptor;
    }
    return -1;
}
