/* The WebSocket routes: an echo, and the front page's chat room.
 *
 * A speaker never waits for a listener. The room keeps its last lines in a ring, and each member
 * has a fiber that sends them on at that member's own pace. A member who is a whole ring behind is
 * put out. A speaker may go on only when its own line has come back to it, so a busy room slows its
 * speakers down, and a member who keeps reading is only about one line for each speaker behind. */
#include "../../base/helper.h"
#include "httpd.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <weft/deadline.h>
#include <weft/websocket.h>

enum { MEMBERS_MAX = 1000, BACKLOG = 4 * MEMBERS_MAX };

#define PAUSE (20 * WEFT_MS) /* after each line that a member says */

struct line {
    size_t size;
    char text[sizeof "guest 4294967295: " + CHAT_TEXT_MAX];
};

struct member {
    weft_ws *ws;
    weft_fiber *fiber;
    weft_fiber *deliverer;      /* NULL until the handshake is done; guarded by the room's lock */
    _Atomic uint64_t next_line; /* the number of the next one to send */
    unsigned number;
    int seat;
};

/* Nothing waits while it holds the lock, so a thread's mutex will do. */
static struct {
    pthread_mutex_t lock;
    struct member *seats[MEMBERS_MAX];
    unsigned guests, present; /* how many have ever come, and how many are here */
    uint64_t line_count;      /* said since the room was last empty */
} room = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct line ring[BACKLOG]; /* guarded by the room's lock too */

int echo_messages(weft_http_request *request, void *arg)
{
    (void)arg;
    weft_ws *ws = weft_ws_accept(request, &(struct weft_ws_options){.any_origin = true});
    if (!ws)
        return 0;
    struct weft_ws_message message;
    while (weft_ws_receive(ws, &message) > 0)
        if (weft_ws_send(ws, message.type, message.data, message.size) < 0)
            break;
    weft_ws_destroy(ws);
    return 0;
}

static bool take_seat(struct member *member)
{
    pthread_mutex_lock(&room.lock);
    while (member->seat < MEMBERS_MAX && room.seats[member->seat])
        member->seat++;
    bool found = member->seat < MEMBERS_MAX;
    if (found) {
        room.seats[member->seat] = member;
        room.present++;
        member->number = ++room.guests;
        member->next_line = room.line_count;
    }
    pthread_mutex_unlock(&room.lock);
    return found;
}

static void leave_seat(const struct member *member)
{
    pthread_mutex_lock(&room.lock);
    room.seats[member->seat] = NULL;
    if (--room.present == 0)
        room.line_count = 0; /* or short visits would in time bring the whole ring into memory */
    pthread_mutex_unlock(&room.lock);
}

/* Returns the line's number. */
static uint64_t broadcast(const struct member *speaker, const struct weft_ws_message *message)
{
    pthread_mutex_lock(&room.lock);
    uint64_t number = room.line_count++;
    struct line *line = &ring[number % BACKLOG];
    line->size = snprintf(line->text, sizeof line->text, "guest %u: ", speaker->number);
    memcpy(line->text + line->size, message->data, message->size);
    line->size += message->size;

    for (int seat = 0; seat < MEMBERS_MAX; seat++) {
        struct member *member = room.seats[seat];
        if (member && room.line_count - member->next_line > BACKLOG)
            weft_cancel(member->fiber);
        else if (member && member->deliverer)
            weft_wake(member->deliverer);
    }
    pthread_mutex_unlock(&room.lock);
    return number;
}

static bool take_line(struct member *member, struct line *line)
{
    pthread_mutex_lock(&room.lock);
    member->deliverer = weft_self();
    uint64_t behind = room.line_count - member->next_line;
    bool found = behind > 0 && behind <= BACKLOG;
    if (found)
        *line = ring[member->next_line++ % BACKLOG];
    pthread_mutex_unlock(&room.lock);
    return found;
}

/* A failed send means that the member has gone. Its fiber is then cancelled. Otherwise it would go
 * on with the lines that the member had sent already, with a PAUSE after each. */
static void deliver(void *arg)
{
    struct member *member = arg;
    struct line line;
    do
        while (take_line(member, &line))
            if (weft_ws_send(member->ws, WEFT_WS_TEXT, line.text, line.size) < 0)
                weft_cancel(member->fiber);
    while (weft_park() == 0);
}

/* Returns the code to close with. */
static int take_part(struct member *member)
{
    struct weft_ws_message message;
    while (weft_ws_receive(member->ws, &message) > 0) {
        if (message.type != WEFT_WS_TEXT)
            return WEFT_WS_UNSUPPORTED;
        uint64_t own_line = broadcast(member, &message);
        while (weft_sleep(PAUSE) == 0 && member->next_line <= own_line)
            continue;
    }
    return WEFT_WS_NORMAL;
}

/* Only a client that asks gets this first message. All other messages are lines of the chat. */
static void greet(const struct member *member)
{
    char text[sizeof "You are guest 4294967295."];
    int size = snprintf(text, sizeof text, "You are guest %u.", member->number);
    weft_ws_send(member->ws, WEFT_WS_TEXT, text, size);
}

int join_chat(weft_http_request *request, void *arg)
{
    (void)arg;
    /* Seated before the handshake, so that a member hears all that is said once it is in. */
    struct member member = {.fiber = weft_self()};
    if (!take_seat(&member))
        return weft_http_text(request, 503, "The room is full.\n");
    member.ws = weft_ws_accept(request, &(struct weft_ws_options){.max_message = CHAT_TEXT_MAX});
    if (member.ws && weft_http_query(request, "greet"))
        greet(&member);
    weft_fiber *deliverer = member.ws ? weft_spawn(deliver, &member) : NULL;
    int code = deliverer ? take_part(&member) : WEFT_WS_INTERNAL_ERROR;
    leave_seat(&member);

    if (member.ws)
        weft_ws_close(member.ws, code, NULL);
    helper_stop(&deliverer);
    weft_ws_destroy(member.ws);
    return 0;
}
