/* The WebSocket routes: an echo, and the front page's chat room.
 *
 * A speaker never waits for a listener. Each member has a queue, and a fiber that sends what is in
 * it. A speaker adds its line to every queue, and a member whose queue is full is put out. */
#include "httpd.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <weft/channel.h>
#include <weft/deadline.h>
#include <weft/group.h>
#include <weft/websocket.h>

enum { MEMBERS_MAX = 1000, TEXT_MAX = 1000, BACKLOG = 128 };

/* After each line, so that one speaker cannot fill the queues of members who are keeping up. */
#define PAUSE (20 * WEFT_MS)

struct line {
    size_t size;
    char text[sizeof "guest 4294967295: " + TEXT_MAX];
};

struct member {
    weft_ws *ws;
    weft_channel *queue;
    weft_fiber *fiber;
    unsigned number;
    int seat;
};

/* Nothing waits while it holds the lock, so a thread's mutex will do. */
static struct {
    pthread_mutex_t lock;
    struct member *seats[MEMBERS_MAX];
    unsigned guests;
} room = {.lock = PTHREAD_MUTEX_INITIALIZER};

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
        member->number = ++room.guests;
    }
    pthread_mutex_unlock(&room.lock);
    return found;
}

static void leave_seat(const struct member *member)
{
    pthread_mutex_lock(&room.lock);
    room.seats[member->seat] = NULL;
    pthread_mutex_unlock(&room.lock);
}

static void broadcast(const struct member *speaker, const struct weft_ws_message *message)
{
    struct line line;
    line.size = snprintf(line.text, sizeof line.text, "guest %u: ", speaker->number);
    memcpy(line.text + line.size, message->data, message->size);
    line.size += message->size;

    pthread_mutex_lock(&room.lock);
    for (int seat = 0; seat < MEMBERS_MAX; seat++) {
        struct member *member = room.seats[seat];
        if (member && weft_channel_try_send(member->queue, &line) < 0)
            weft_cancel(member->fiber);
    }
    pthread_mutex_unlock(&room.lock);
}

static void deliver(void *arg)
{
    struct member *member = arg;
    struct line line;
    while (weft_channel_receive(member->queue, &line) == 0)
        if (weft_ws_send(member->ws, WEFT_WS_TEXT, line.text, line.size) < 0)
            break;
}

/* Returns the code to close with. */
static int take_part(struct member *member)
{
    struct weft_ws_message message;
    while (weft_ws_receive(member->ws, &message) > 0) {
        if (message.type != WEFT_WS_TEXT)
            return WEFT_WS_UNSUPPORTED;
        broadcast(member, &message);
        weft_sleep(PAUSE);
    }
    return WEFT_WS_NORMAL;
}

int join_chat(weft_http_request *request, void *arg)
{
    (void)arg;
    struct member member = {.fiber = weft_self()};
    member.queue = weft_channel_create(sizeof(struct line), BACKLOG);
    weft_group *group = member.queue ? weft_group_open() : NULL;
    if (!group) {
        weft_channel_destroy(member.queue);
        return -1;
    }
    /* Seated before the handshake, so that a member hears all that is said once it is in. */
    int code = WEFT_WS_INTERNAL_ERROR;
    if (take_seat(&member)) {
        member.ws = weft_ws_accept(request, &(struct weft_ws_options){.max_message = TEXT_MAX});
        if (member.ws && weft_group_spawn(group, deliver, &member, NULL) == 0)
            code = take_part(&member);
        leave_seat(&member);
    } else {
        weft_http_text(request, 503, "The room is full.\n");
    }
    if (member.ws)
        weft_ws_close(member.ws, code, NULL);
    weft_group_cancel(group);
    weft_group_close(group);
    weft_ws_destroy(member.ws);
    weft_channel_destroy(member.queue);
    return 0;
}
