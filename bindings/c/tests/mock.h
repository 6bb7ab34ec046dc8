/* A Redis on a loopback port, which has nothing stored and fails when told to. One per process. */
#ifndef MOCK_H
#define MOCK_H

enum behaviour {
    ANSWER,
    /* Reads requests, and answers none. */
    STAY_SILENT,
    /* Closes the connection at the first byte of a request, with the rest unread. */
    HANG_UP,
};

/* Starts it, and gives its port. */
int mock_start(enum behaviour behaviour);
void mock_behave(enum behaviour behaviour);

/* How many requests it has left unanswered. */
int mock_unanswered(void);

/* The descriptor of one of this process's connections to the port, or -1. */
int connection_to(int port);

#endif
