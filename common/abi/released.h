/* The public headers of Weft 0.1.0, joined and without their comments. Programs were built against
 * these declarations, so never edit them. */
#pragma once

#include <assert.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <time.h>

/* clock.h */
typedef int64_t weft_time;
#define WEFT_US INT64_C(1000)
#define WEFT_MS INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)
#define WEFT_FOREVER INT64_MAX
weft_time weft_now(void);
weft_time weft_after(weft_time duration);

/* coro.h */
#define WEFT_STACK_MIN ((size_t)16 << 10)
#define WEFT_STACK_DEFAULT ((size_t)128 << 10)
#define WEFT_STACK_MAX ((size_t)1 << 30)
typedef struct weft_coro weft_coro;
enum weft_coro_state {
    WEFT_CORO_NEW,
    WEFT_CORO_RUNNING,
    WEFT_CORO_WAITING,
    WEFT_CORO_SUSPENDED,
    WEFT_CORO_DONE,
};
weft_coro *weft_coro_create(void (*fn)(void *), void *arg, size_t stack_size);
void weft_coro_resume(weft_coro *coro);
void weft_coro_yield(void);
void weft_coro_destroy(weft_coro *coro);
weft_coro *weft_coro_self(void);
uint64_t weft_coro_id(const weft_coro *coro);
enum weft_coro_state weft_coro_state(const weft_coro *coro);

/* generator.h */
typedef struct weft_generator weft_generator;
weft_generator *weft_generator_create(void (*fn)(weft_generator *self, void *arg), void *arg,
                                      size_t value_size, size_t stack_size);
bool weft_generator_next(weft_generator *generator, void *value);
int weft_generator_emit(weft_generator *self, const void *value);
void weft_generator_destroy(weft_generator *generator);

/* channel.h */
#define WEFT_CHANNEL_VALUE_MAX 65536
#define WEFT_SELECT_MAX 64
typedef struct weft_channel weft_channel;
weft_channel *weft_channel_create(size_t value_size, size_t capacity);
void weft_channel_destroy(weft_channel *channel);
int weft_channel_send(weft_channel *channel, const void *value);
int weft_channel_receive(weft_channel *channel, void *value);
int weft_channel_try_send(weft_channel *channel, const void *value);
int weft_channel_try_receive(weft_channel *channel, void *value);
void weft_channel_close(weft_channel *channel);
struct weft_select_case {
    weft_channel *channel;
    bool send;
    void *value;
    bool closed;
};
int weft_select(struct weft_select_case *cases, int count);
int weft_try_select(struct weft_select_case *cases, int count);

/* fiber.h */
#define WEFT_WORKERS_MAX 256
#define WEFT_NAME_MAX 31
typedef struct weft_fiber weft_fiber;
int weft_run(int workers, void (*fn)(void *), void *arg);
struct weft_fiber_options {
    const char *name;
    size_t stack_size;
    bool detached;
    bool pinned;
    int worker;
    bool migratable;
};
weft_fiber *weft_spawn(void (*fn)(void *), void *arg);
weft_fiber *weft_spawn_with(void (*fn)(void *), void *arg, const struct weft_fiber_options *);
int weft_join(weft_fiber *fiber);
int weft_detach(weft_fiber *fiber);
int weft_yield(void);
int weft_park(void);
void weft_wake(weft_fiber *fiber);
enum weft_fiber_state {
    WEFT_FIBER_READY,
    WEFT_FIBER_RUNNING,
    WEFT_FIBER_PARKED,
    WEFT_FIBER_DONE,
};
weft_fiber *weft_self(void);
uint64_t weft_fiber_id(const weft_fiber *fiber);
enum weft_fiber_state weft_fiber_state(const weft_fiber *fiber);
const char *weft_fiber_name(const weft_fiber *fiber);
void weft_set_name(const char *name);
int weft_worker_index(void);
int weft_worker_count(void);

/* group.h */
typedef struct weft_group weft_group;
weft_group *weft_group_open(void);
int weft_group_spawn(weft_group *group, void (*fn)(void *), void *arg,
                     const struct weft_fiber_options *options);
void weft_group_cancel(weft_group *group);
int weft_group_close(weft_group *group);

/* inspect.h */
struct weft_worker_stats {
    bool asleep;
    uint64_t fiber;
    size_t queued;
    size_t stealable;
    size_t parked;
};
struct weft_stats {
    int workers;
    size_t fibers;
    size_t ready, running, parked;
};
int weft_snapshot(struct weft_stats *stats, struct weft_worker_stats *workers, int capacity);
int weft_dump(int fd);
size_t weft_stack_peak(const weft_fiber *fiber);

/* local.h */
#define WEFT_LOCAL_KEYS_MAX 1024
int weft_local_create(void (*destructor)(void *));
int weft_local_set(int key, void *value);
void *weft_local_get(int key);

/* scope.h */
void weft_cancel(weft_fiber *fiber);
int weft_check(void);
typedef struct {
    weft_time outer_deadline;
    bool outer_shielded;
} weft_scope;
weft_scope weft_shield(void);
void weft_scope_end(weft_scope scope);

/* sync.h */
typedef struct weft_mutex weft_mutex;
weft_mutex *weft_mutex_create(void);
void weft_mutex_destroy(weft_mutex *mutex);
void weft_mutex_lock(weft_mutex *mutex);
bool weft_mutex_try_lock(weft_mutex *mutex);
void weft_mutex_unlock(weft_mutex *mutex);
typedef struct weft_rwlock weft_rwlock;
weft_rwlock *weft_rwlock_create(void);
void weft_rwlock_destroy(weft_rwlock *rwlock);
int weft_rwlock_read_lock(weft_rwlock *rwlock);
int weft_rwlock_write_lock(weft_rwlock *rwlock);
void weft_rwlock_unlock(weft_rwlock *rwlock);
typedef struct weft_cond weft_cond;
weft_cond *weft_cond_create(void);
void weft_cond_destroy(weft_cond *cond);
int weft_cond_wait(weft_cond *cond, weft_mutex *mutex);
void weft_cond_signal(weft_cond *cond);
void weft_cond_broadcast(weft_cond *cond);
typedef struct weft_semaphore weft_semaphore;
weft_semaphore *weft_semaphore_create(unsigned count);
void weft_semaphore_destroy(weft_semaphore *semaphore);
int weft_semaphore_wait(weft_semaphore *semaphore);
bool weft_semaphore_try_wait(weft_semaphore *semaphore);
void weft_semaphore_post(weft_semaphore *semaphore);
typedef struct weft_waitgroup weft_waitgroup;
weft_waitgroup *weft_waitgroup_create(void);
void weft_waitgroup_destroy(weft_waitgroup *waitgroup);
void weft_waitgroup_add(weft_waitgroup *waitgroup, int amount);
void weft_waitgroup_done(weft_waitgroup *waitgroup);
int weft_waitgroup_wait(weft_waitgroup *waitgroup);

/* deadline.h */
int weft_sleep(weft_time duration);
int weft_sleep_until(weft_time when);
weft_scope weft_deadline(weft_time when);
weft_scope weft_timeout(weft_time duration);
weft_time weft_current_deadline(void);

/* io.h */
#define WEFT_FD_MAX (1 << 24)
typedef int64_t weft_io;
weft_io weft_io_adopt(int fd);
weft_io weft_socket(int domain, int type, int protocol);
int weft_io_fd(weft_io io);
int weft_close(weft_io io);
weft_io weft_accept(weft_io listener, struct sockaddr *peer, socklen_t *size);
int weft_connect(weft_io io, const struct sockaddr *address, socklen_t size);
ssize_t weft_read(weft_io io, void *buffer, size_t size);
ssize_t weft_write(weft_io io, const void *buffer, size_t size);
ssize_t weft_write_some(weft_io io, const void *buffer, size_t size);
ssize_t weft_recvfrom(weft_io io, void *buffer, size_t size, int flags, struct sockaddr *from,
                      socklen_t *from_size);
ssize_t weft_sendto(weft_io io, const void *buffer, size_t size, int flags,
                    const struct sockaddr *to, socklen_t to_size);
ssize_t weft_recvmsg(weft_io io, struct msghdr *message, int flags);
ssize_t weft_sendmsg(weft_io io, const struct msghdr *message, int flags);
ssize_t weft_sendfile(weft_io io, int file, off_t *offset, size_t size);
int weft_wait_fd(int fd, int events);
int weft_when_ready(weft_io io, int events, weft_time deadline, void (*fn)(void *arg, int error),
                    void *arg);

/* framing.h */
#define WEFT_FRAME_LENGTH_MAX 65535
#define WEFT_FRAME_MAX (1 << 30)
#define WEFT_DELIMITER_MAX 16
enum weft_framing_kind {
    WEFT_FRAMING_LENGTH,
    WEFT_FRAMING_FIXED,
    WEFT_FRAMING_DELIMITER,
};
struct weft_framing {
    enum weft_framing_kind kind;
    size_t size;
    const void *delimiter;
    size_t delimiter_size;
};
struct weft_frame {
    const void *data;
    size_t size;
};
typedef struct weft_framer weft_framer;
weft_framer *weft_framer_create(const struct weft_framing *framing);
void weft_framer_destroy(weft_framer *framer);
int weft_framer_read(weft_framer *framer, weft_io io, struct weft_frame *frame);
int weft_framer_write(const weft_framer *framer, weft_io io, const void *data, size_t size);
void *weft_framer_space(weft_framer *framer, size_t *size);
void weft_framer_filled(weft_framer *framer, size_t size);
int weft_framer_next(weft_framer *framer, struct weft_frame *frame);
size_t weft_framer_pending(const weft_framer *framer);

/* offload.h */
#define WEFT_OFFLOAD_THREADS 16
#define WEFT_OFFLOAD_QUEUE 65536
int weft_offload(void (*fn)(void *), void *arg);

/* signals.h */
typedef struct weft_signals weft_signals;
weft_signals *weft_signals_open(const int *numbers, int count);
int weft_signals_wait(weft_signals *signals);
void weft_signals_close(weft_signals *signals);

/* timer.h */
typedef struct weft_timer weft_timer;
weft_timer *weft_timer_create(void (*fn)(void *), void *arg);
int weft_timer_set(weft_timer *timer, weft_time delay, weft_time period);
bool weft_timer_cancel(weft_timer *timer);
void weft_timer_destroy(weft_timer *timer);

/* hooks.h */
bool weft_set_hooks(bool on);

/* address.h */
#define WEFT_ADDRESS_TEXT_MAX 128
typedef struct {
    socklen_t size;
    union {
        struct sockaddr any;
        struct sockaddr_storage storage;
    };
} weft_address;
int weft_address_parse(weft_address *address, const char *text);
bool weft_address_is_valid(const char *text);
int weft_address_resolve(weft_address *addresses, int capacity, const char *text);
char *weft_address_format(const weft_address *address, char text[WEFT_ADDRESS_TEXT_MAX]);
int weft_address_port(const weft_address *address);
int weft_address_local(weft_address *address, weft_io io);
int weft_address_peer(weft_address *address, weft_io io);

/* bytes.h */
#define WEFT_BYTES_MAX (1 << 30)
#define WEFT_BYTES_VECTOR_MAX 64
typedef struct weft_bytes weft_bytes;
enum weft_byte_order { WEFT_BIG_ENDIAN, WEFT_LITTLE_ENDIAN };
weft_bytes *weft_bytes_create(void);
void weft_bytes_destroy(weft_bytes *bytes);
const void *weft_bytes_data(const weft_bytes *bytes);
size_t weft_bytes_size(const weft_bytes *bytes);
void weft_bytes_clear(weft_bytes *bytes);
int weft_bytes_put(weft_bytes *bytes, const void *data, size_t size);
int weft_bytes_get(weft_bytes *bytes, void *data, size_t size);
int weft_bytes_skip(weft_bytes *bytes, size_t size);
int weft_bytes_put_uint(weft_bytes *bytes, uint64_t value, int width, enum weft_byte_order order);
int weft_bytes_get_uint(weft_bytes *bytes, uint64_t *value, int width, enum weft_byte_order order);
int weft_bytes_put_int(weft_bytes *bytes, int64_t value, int width, enum weft_byte_order order);
int weft_bytes_get_int(weft_bytes *bytes, int64_t *value, int width, enum weft_byte_order order);
int weft_bytes_put_varint(weft_bytes *bytes, uint64_t value);
int weft_bytes_get_varint(weft_bytes *bytes, uint64_t *value);
int weft_bytes_put_zigzag(weft_bytes *bytes, int64_t value);
int weft_bytes_get_zigzag(weft_bytes *bytes, int64_t *value);
int weft_bytes_put_float(weft_bytes *bytes, float value, enum weft_byte_order order);
int weft_bytes_get_float(weft_bytes *bytes, float *value, enum weft_byte_order order);
int weft_bytes_put_double(weft_bytes *bytes, double value, enum weft_byte_order order);
int weft_bytes_get_double(weft_bytes *bytes, double *value, enum weft_byte_order order);
int weft_bytes_put_string(weft_bytes *bytes, const char *text, size_t size);
int weft_bytes_get_string(weft_bytes *bytes, const char **text, size_t *size);
void *weft_bytes_reserve(weft_bytes *bytes, size_t size);
void weft_bytes_commit(weft_bytes *bytes, size_t size);
int weft_bytes_send(weft_io io, weft_bytes *const *buffers, int count);
ssize_t weft_bytes_receive(weft_io io, weft_bytes *const *buffers, const size_t *sizes, int count);
int weft_bytes_save(const weft_bytes *bytes, const char *path);
weft_bytes *weft_bytes_load(const char *path);

/* yaml.h */
#define WEFT_YAML_SIZE_MAX (4 << 20)
#define WEFT_YAML_DEPTH_MAX 64
typedef struct weft_yaml weft_yaml;
typedef struct weft_yaml_node weft_yaml_node;
struct weft_yaml_place {
    int line, column;
};
struct weft_yaml_error {
    struct weft_yaml_place place;
    char message[200];
};
weft_yaml *weft_yaml_parse(const char *text, size_t size, struct weft_yaml_error *error);
weft_yaml *weft_yaml_load(const char *path, struct weft_yaml_error *error);
void weft_yaml_free(weft_yaml *document);
const weft_yaml_node *weft_yaml_root(const weft_yaml *document);
enum weft_yaml_kind {
    WEFT_YAML_NULL,
    WEFT_YAML_BOOL,
    WEFT_YAML_INT,
    WEFT_YAML_FLOAT,
    WEFT_YAML_STRING,
    WEFT_YAML_LIST,
    WEFT_YAML_MAP,
};
enum weft_yaml_kind weft_yaml_kind(const weft_yaml_node *node);
struct weft_yaml_place weft_yaml_where(const weft_yaml_node *node);
const char *weft_yaml_text(const weft_yaml_node *node, size_t *length);
int weft_yaml_bool(const weft_yaml_node *node, bool *value);
int weft_yaml_int(const weft_yaml_node *node, int64_t *value);
int weft_yaml_float(const weft_yaml_node *node, double *value);
size_t weft_yaml_count(const weft_yaml_node *node);
const weft_yaml_node *weft_yaml_first(const weft_yaml_node *node);
const weft_yaml_node *weft_yaml_next(const weft_yaml_node *item);
const weft_yaml_node *weft_yaml_key(const weft_yaml_node *item);
const weft_yaml_node *weft_yaml_find(const weft_yaml_node *map, const char *key);
char *weft_yaml_to_json(const weft_yaml_node *node, struct weft_yaml_error *error);

/* config.h */
#define WEFT_CONFIG_ITEMS_MAX 4096
#define WEFT_CONFIG_FLAGS_MAX 1024
#define WEFT_CONFIG_DEPTH_MAX 16
enum weft_setting_type {
    WEFT_CONFIG_BOOL,
    WEFT_CONFIG_INT,
    WEFT_CONFIG_FLOAT,
    WEFT_CONFIG_SIZE,
    WEFT_CONFIG_DURATION,
    WEFT_CONFIG_STRING,
    WEFT_CONFIG_CHOICE,
    WEFT_CONFIG_GROUP,
    WEFT_CONFIG_LOG,
};
enum weft_setting_shape { WEFT_CONFIG_ONE, WEFT_CONFIG_LIST, WEFT_CONFIG_MAP };
#define WEFT_ITEMS(type)                                                                           \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
    }
struct weft_setting {
    const char *name;
    enum weft_setting_shape shape;
    enum weft_setting_type type;
    size_t offset;
    size_t size;
    const char *about;
    const char *initial;
    const char *min, *max;
    const char *const *choices;
    const struct weft_setting *members;
    bool required;
    bool secret;
    const char *(*check)(const void *value);
    bool restart;
    void (*changed)(const void *old_value, const void *new_value, void *arg);
};
#define WEFT_SETTING(owner, field, ...) WEFT_ROW(WEFT_CONFIG_ONE, owner, field, field, __VA_ARGS__)
#define WEFT_SETTING_LIST(owner, field, ...)                                                       \
    WEFT_ROW(WEFT_CONFIG_LIST, owner, field, field.items[0], __VA_ARGS__)
#define WEFT_SETTING_MAP(owner, field, ...)                                                        \
    WEFT_ROW(WEFT_CONFIG_MAP, owner, field, field.items[0], __VA_ARGS__)
#define WEFT_ROW(shape_, owner, field, item, ...)                                                  \
    {                                                                                              \
        .name = #field, .shape = (shape_), .offset = offsetof(owner, field),                       \
        .size = sizeof(((owner *)0)->item), .type = __VA_ARGS__                                    \
    }
struct weft_config_options {
    const struct weft_setting *table;
    size_t size;
    int (*prepare)(void *next, const void *old, void *arg);
    void (*installed)(const void *next, const void *old, void *arg);
    void (*finish)(void *settings, void *arg);
    void *arg;
};
struct weft_config_error {
    char message[512];
};
typedef struct weft_config weft_config;
weft_config *weft_config_create(const struct weft_config_options *options);
void weft_config_destroy(weft_config *config);
int weft_config_set(weft_config *config, const char *flag, const char *path, const char *value,
                    struct weft_config_error *error);
int weft_config_load(weft_config *config, const char *file, struct weft_config_error *error);
int weft_config_reload(weft_config *config);
const void *weft_config_preview(weft_config *config, const char *file,
                                struct weft_config_error *error);
int weft_config_refuse(void *next, const void *field, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
const void *weft_config_acquire(weft_config *config);
void weft_config_release(const void *settings);
bool weft_config_is_current(const weft_config *config, const void *settings);
struct weft_config_print_options {
    bool comments;
    bool hide_secrets;
};
char *weft_config_print(const void *settings, const struct weft_config_print_options *options);

/* stream.h */
#define WEFT_STREAM_INPUT_MAX (1 << 20)
typedef struct weft_stream weft_stream;
weft_stream *weft_stream_open(weft_io io);
void weft_stream_close(weft_stream *stream);
weft_io weft_stream_io(const weft_stream *stream);
void weft_stream_set_duplex(weft_stream *stream);
void weft_stream_set_send_timeout(weft_stream *stream, weft_time timeout);
ssize_t weft_stream_read(weft_stream *stream, void *buffer, size_t size);
int weft_stream_read_exact(weft_stream *stream, void *buffer, size_t size);
ssize_t weft_stream_read_line(weft_stream *stream, char *line, size_t size);
const char *weft_stream_peek(const weft_stream *stream, size_t *size);
void weft_stream_consume(weft_stream *stream, size_t size);
ssize_t weft_stream_fill(weft_stream *stream);
int weft_stream_write(weft_stream *stream, const void *data, size_t size);
int weft_stream_printf(weft_stream *stream, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
int weft_stream_sendfile(weft_stream *stream, int file, off_t offset, uint64_t size);
int weft_stream_flush(weft_stream *stream);

/* http.h */
typedef struct weft_http_request weft_http_request;
typedef int weft_http_handler(weft_http_request *request, void *arg);
struct weft_http_field {
    const char *name, *value;
};
const char *weft_http_method(const weft_http_request *request);
const char *weft_http_target(const weft_http_request *request);
const char *weft_http_path(const weft_http_request *request);
const char *weft_http_query_string(const weft_http_request *request);
const char *weft_http_host(const weft_http_request *request);
int weft_http_version(const weft_http_request *request);
void weft_http_peer(const weft_http_request *request, weft_address *address);
const char *weft_http_header(const weft_http_request *request, const char *name);
bool weft_http_header_has(const weft_http_request *request, const char *name, const char *token);
const struct weft_http_field *weft_http_headers(const weft_http_request *request, size_t *count);
const char *weft_http_param(weft_http_request *request, const char *name);
const char *weft_http_query(weft_http_request *request, const char *name);
const char *weft_http_cookie(weft_http_request *request, const char *name);
const char *weft_http_form(weft_http_request *request, const char *name);
const char *weft_http_query_at(weft_http_request *request, const char *name, size_t index);
const char *weft_http_form_at(weft_http_request *request, const char *name, size_t index);
#define WEFT_HTTP_UNKNOWN_LENGTH INT64_C(-1)
int64_t weft_http_content_length(const weft_http_request *request);
ssize_t weft_http_read(weft_http_request *request, void *buffer, size_t size);
const char *weft_http_body(weft_http_request *request, size_t *size);
int weft_http_set_header(weft_http_request *request, const char *name, const char *value);
int weft_http_add_header(weft_http_request *request, const char *name, const char *value);
int weft_http_set_cookie(weft_http_request *request, const char *name, const char *value,
                         const char *attributes);
void weft_http_close_after(weft_http_request *request);
int weft_http_respond(weft_http_request *request, int status, const char *type, const void *content,
                      size_t size);
int weft_http_text(weft_http_request *request, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int weft_http_error(weft_http_request *request, int status);
int weft_http_redirect(weft_http_request *request, int status, const char *location);
int weft_http_begin(weft_http_request *request, int status, const char *type, int64_t length);
int weft_http_write(weft_http_request *request, const void *content, size_t size);
int weft_http_printf(weft_http_request *request, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
int weft_http_sendfile(weft_http_request *request, int file, off_t offset, uint64_t size);
int weft_http_flush(weft_http_request *request);
int weft_http_begin_events(weft_http_request *request);
struct weft_http_event {
    const char *data;
    const char *type;
    const char *id;
    weft_time retry;
};
int weft_http_send_event(weft_http_request *request, const struct weft_http_event *event);
int weft_http_status(const weft_http_request *request);
uint64_t weft_http_bytes_sent(const weft_http_request *request);
const char *weft_http_reason(int status);
void *weft_http_alloc(weft_http_request *request, size_t size);
int weft_http_set_value(weft_http_request *request, const char *key, void *value);
void *weft_http_value(const weft_http_request *request, const char *key);
int weft_http_set_duplex(weft_http_request *request);
weft_stream *weft_http_upgrade(weft_http_request *request, const char *protocol);
bool weft_http_stopping(const weft_http_request *request);
void weft_http_on_shutdown(weft_http_request *request, void (*fn)(void *), void *arg);

/* http_client.h */
typedef struct weft_http_client weft_http_client;
typedef struct weft_http_response weft_http_response;
struct weft_http_client_options {
    weft_time connect_timeout;
    weft_time timeout;
    weft_time idle_timeout;
    size_t max_idle;
    size_t max_body;
};
weft_http_client *weft_http_client_create(const struct weft_http_client_options *options);
void weft_http_client_destroy(weft_http_client *client);
typedef ssize_t weft_http_source(void *arg, void *buffer, size_t size);
struct weft_http_fetch_options {
    const char *method;
    const struct weft_http_field *fields;
    size_t field_count;
    const void *body;
    size_t body_size;
    weft_http_source *source;
    void *source_arg;
};
weft_http_response *weft_http_fetch(weft_http_client *client, const char *url,
                                    const struct weft_http_fetch_options *options);
int weft_http_response_status(const weft_http_response *response);
const char *weft_http_response_header(const weft_http_response *response, const char *name);
const struct weft_http_field *weft_http_response_headers(const weft_http_response *response,
                                                         size_t *count);
ssize_t weft_http_response_read(weft_http_response *response, void *buffer, size_t size);
const char *weft_http_response_body(weft_http_response *response, size_t *size);
void weft_http_response_close(weft_http_response *response);

/* http_router.h */
#define WEFT_HTTP_PATTERN_SEGMENTS_MAX 32
#define WEFT_HTTP_UNLIMITED UINT64_MAX
typedef struct weft_http_router weft_http_router;
weft_http_router *weft_http_router_create(void);
const char *weft_http_router_error(const weft_http_router *router);
void weft_http_router_destroy(weft_http_router *router);
int weft_http_route(weft_http_router *router, const char *pattern, weft_http_handler *handler,
                    void *arg);
struct weft_http_route_options {
    uint64_t max_body;
    void (*destroy)(void *arg);
};
int weft_http_route_with(weft_http_router *router, const char *pattern, weft_http_handler *handler,
                         void *arg, const struct weft_http_route_options *options);
int weft_http_use(weft_http_router *router, const char *prefix, weft_http_handler *middleware,
                  void *arg);
int weft_http_next(weft_http_request *request);
int weft_http_route_files(weft_http_router *router, const char *prefix, const char *folder);

/* tcp_server.h */
typedef struct weft_tcp_server weft_tcp_server;
typedef struct weft_tcp_connection weft_tcp_connection;
enum weft_tcp_next {
    WEFT_TCP_CLOSE,
    WEFT_TCP_LINGER,
    WEFT_TCP_RESET,
    WEFT_TCP_AGAIN,
};
typedef enum weft_tcp_next weft_tcp_handler(weft_tcp_connection *connection, weft_stream *stream,
                                            void *arg);
struct weft_tcp_options {
    const char *name;
    size_t stack_size;
};
weft_tcp_server *weft_tcp_server_create(weft_tcp_handler *handler, void *arg,
                                        const struct weft_tcp_options *options);
int weft_tcp_server_listen(weft_tcp_server *server, const char *address, weft_address *bound);
int weft_tcp_server_shutdown(weft_tcp_server *server, weft_time grace);
void weft_tcp_server_destroy(weft_tcp_server *server);
struct weft_tcp_stats {
    uint64_t accepted;
    uint64_t open;
    uint64_t idle;
    uint64_t dozing;
};
struct weft_tcp_stats weft_tcp_server_stats(const weft_tcp_server *server);
void weft_tcp_peer(const weft_tcp_connection *connection, weft_address *address);
void weft_tcp_set_idle_timeout(weft_tcp_connection *connection, weft_time timeout);
void weft_tcp_set_data(weft_tcp_connection *connection, void *data, void (*destroy)(void *));
void *weft_tcp_data(const weft_tcp_connection *connection);
bool weft_tcp_stopping(const weft_tcp_connection *connection);
void weft_tcp_on_shutdown(weft_tcp_connection *connection, void (*fn)(void *), void *arg);

/* http_server.h */
typedef struct weft_http_server weft_http_server;
#define WEFT_HTTP_DEFAULT_IDLE_TIMEOUT (60 * WEFT_SECOND)
#define WEFT_HTTP_DEFAULT_HEADER_TIMEOUT (10 * WEFT_SECOND)
#define WEFT_HTTP_DEFAULT_BODY_TIMEOUT (30 * WEFT_SECOND)
#define WEFT_HTTP_DEFAULT_SEND_TIMEOUT (30 * WEFT_SECOND)
#define WEFT_HTTP_DEFAULT_MAX_REQUEST_LINE 8192
#define WEFT_HTTP_DEFAULT_MAX_HEADER_BYTES 32768
#define WEFT_HTTP_DEFAULT_MAX_HEADER_FIELDS 100
#define WEFT_HTTP_DEFAULT_MAX_BODY (16 << 20)
#define WEFT_HTTP_DEFAULT_GRACE (30 * WEFT_SECOND)
#define WEFT_HTTP_HEAD_LIMIT_MAX (256 << 10)
struct weft_http_options {
    weft_time idle_timeout;
    weft_time header_timeout;
    weft_time body_timeout;
    weft_time send_timeout;
    size_t max_request_line;
    size_t max_header_bytes;
    size_t max_header_fields;
    uint64_t max_body;
};
weft_http_server *weft_http_server_create(weft_http_router *router,
                                          const struct weft_http_options *options);
int weft_http_server_update(weft_http_server *server, weft_http_router *router,
                            const struct weft_http_options *options);
int weft_http_server_listen(weft_http_server *server, const char *address, weft_address *bound);
int weft_http_server_shutdown(weft_http_server *server, weft_time grace);
void weft_http_server_destroy(weft_http_server *server);
struct weft_http_stats {
    struct weft_tcp_stats connections;
    uint64_t requests;
    uint64_t responses[6];
};
struct weft_http_stats weft_http_server_stats(const weft_http_server *server);
int weft_http_main(const char *address, weft_http_router *router);

/* log.h */
#define WEFT_LOG_LINE_MAX 4096
#define WEFT_LOG_NAME_MAX 63
#define WEFT_LOG_LOGGERS_MAX 4096
#define WEFT_LOG_APPENDERS_MAX 32
#define WEFT_LOG_KEEP_MAX 1000
#define WEFT_LOG_PATTERN "{time} {level} {logger} [{worker}:{fiber}] {message}"
enum weft_log_level {
    WEFT_LOG_INHERIT,
    WEFT_LOG_TRACE,
    WEFT_LOG_DEBUG,
    WEFT_LOG_INFO,
    WEFT_LOG_WARN,
    WEFT_LOG_ERROR,
    WEFT_LOG_OFF,
};
typedef struct weft_logger weft_logger;
weft_logger *weft_logger_get(const char *name);
#define WEFT_LOGGER(variable, name)                                                                \
    static weft_logger *variable;                                                                  \
    __attribute__((constructor(101))) static void weft_logger_get_##variable(void)                 \
    {                                                                                              \
        (variable) = weft_logger_get(name);                                                        \
    }                                                                                              \
    static_assert(1, "takes the semicolon")
void weft_logger_set_level(weft_logger *logger, enum weft_log_level level);
static inline bool weft_log_enabled(const weft_logger *logger, enum weft_log_level level)
{
    return (int)level >= __atomic_load_n((const int *)(const void *)logger, __ATOMIC_RELAXED);
}
#define weft_log(logger, level, ...)                                                               \
    (weft_log_enabled(logger, level)                                                               \
         ? weft_log_write(logger, level, __FILE__, __LINE__, __VA_ARGS__)                          \
         : (void)0)
#define weft_log_trace(logger, ...) weft_log(logger, WEFT_LOG_TRACE, __VA_ARGS__)
#define weft_log_debug(logger, ...) weft_log(logger, WEFT_LOG_DEBUG, __VA_ARGS__)
#define weft_log_info(logger, ...) weft_log(logger, WEFT_LOG_INFO, __VA_ARGS__)
#define weft_log_warn(logger, ...) weft_log(logger, WEFT_LOG_WARN, __VA_ARGS__)
#define weft_log_error(logger, ...) weft_log(logger, WEFT_LOG_ERROR, __VA_ARGS__)
void weft_log_write(const weft_logger *logger, enum weft_log_level level, const char *file,
                    int line, const char *format, ...) __attribute__((format(printf, 5, 6)));
void weft_log_vwrite(const weft_logger *logger, enum weft_log_level level, const char *file,
                     int line, const char *format, va_list args)
    __attribute__((format(printf, 5, 0)));
struct weft_log_request {
    const char *client;
    const char *user;
    const char *method, *target, *protocol;
    int status;
    uint64_t body_bytes;
    time_t received;
};
bool weft_log_access_enabled(void);
void weft_log_access(const struct weft_log_request *request);
struct weft_log_record {
    struct timespec time;
    enum weft_log_level level;
    const char *logger;
    const char *file;
    int line;
    int worker;
    uint64_t fiber;
    const char *fiber_name;
    const char *message;
};
typedef void weft_log_writer(const struct weft_log_record *record, const char *line, size_t length,
                             void *arg);
int weft_log_add_type(const char *type, weft_log_writer *write, void *arg);
struct weft_log_appender {
    const char *name;
    const char *type;
    const char *path;
    int64_t max_size;
    int64_t keep;
    const char *pattern;
    enum weft_log_level level;
};
struct weft_log_targets {
    const char **items;
    size_t count;
};
struct weft_log_rule {
    const char *logger;
    enum weft_log_level level;
    struct weft_log_targets to;
};
struct weft_log_settings {
    enum weft_log_level level;
    struct weft_log_targets to;
    struct weft_log_targets access;
    struct {
        struct weft_log_appender *items;
        size_t count;
    } appenders;
    struct {
        struct weft_log_rule *items;
        size_t count;
    } loggers;
};
struct weft_log_problem {
    const void *field;
    char message[256];
};
typedef struct weft_log_setup weft_log_setup;
weft_log_setup *weft_log_prepare(const struct weft_log_settings *settings,
                                 struct weft_log_problem *problem);
void weft_log_install(weft_log_setup *setup);
void weft_log_discard(weft_log_setup *setup);

/* proxy.h */
#define WEFT_PROXY_UPSTREAMS_MAX 64
struct weft_proxy_options {
    weft_time connect_timeout;
    weft_time timeout;
    weft_time rest;
    uint64_t max_body;
};
int weft_http_route_proxy(weft_http_router *router, const char *prefix, const char *upstreams,
                          const struct weft_proxy_options *options);

/* rpc.h */
#define WEFT_RPC_PAYLOAD_MAX (4 << 20)
#define WEFT_RPC_METHOD_MAX 255
#define WEFT_RPC_SERVERS_MAX 256
enum {
    WEFT_RPC_NO_METHOD = -1,
    WEFT_RPC_EXPIRED = -2,
    WEFT_RPC_INTERNAL = -3,
};
typedef struct weft_rpc_server weft_rpc_server;
typedef struct weft_rpc_client weft_rpc_client;
typedef int weft_rpc_handler(weft_bytes *request, weft_bytes *reply, void *arg);
struct weft_rpc_server_options {
    int max_calls;
    weft_time silence;
    size_t stack_size;
};
weft_rpc_server *weft_rpc_server_create(const struct weft_rpc_server_options *options);
int weft_rpc_server_add(weft_rpc_server *server, const char *method, weft_rpc_handler *handler,
                        void *arg);
int weft_rpc_server_listen(weft_rpc_server *server, const char *address, weft_address *bound);
int weft_rpc_server_shutdown(weft_rpc_server *server, weft_time grace);
void weft_rpc_server_destroy(weft_rpc_server *server);
struct weft_rpc_client_options {
    weft_time silence;
    weft_time backoff_min;
    weft_time backoff_max;
    bool wait_for_server;
};
weft_rpc_client *weft_rpc_client_create(const char *const *addresses, int count,
                                        const struct weft_rpc_client_options *options);
void weft_rpc_client_destroy(weft_rpc_client *client);
int weft_rpc_call(weft_rpc_client *client, const char *method, const weft_bytes *request,
                  weft_bytes *reply, int *code);
int weft_rpc_notify(weft_rpc_client *client, const char *method, const weft_bytes *request);

/* socket.h */
weft_io weft_listen(const char *address);
weft_io weft_listen_at(const weft_address *address);
weft_io weft_dial(const char *address);
weft_io weft_dial_at(const weft_address *address);

/* websocket.h */
typedef struct weft_ws weft_ws;
enum weft_ws_type { WEFT_WS_TEXT = 1, WEFT_WS_BINARY = 2 };
enum {
    WEFT_WS_NORMAL = 1000,
    WEFT_WS_GOING_AWAY = 1001,
    WEFT_WS_PROTOCOL_ERROR = 1002,
    WEFT_WS_UNSUPPORTED = 1003,
    WEFT_WS_NO_CODE = 1005,
    WEFT_WS_ABNORMAL = 1006,
    WEFT_WS_BAD_TEXT = 1007,
    WEFT_WS_POLICY = 1008,
    WEFT_WS_TOO_BIG = 1009,
    WEFT_WS_INTERNAL_ERROR = 1011,
};
#define WEFT_WS_PING_MAX 125
#define WEFT_WS_REASON_MAX 123
struct weft_ws_options {
    size_t max_message;
    weft_time ping_interval;
    weft_time send_timeout;
    const char *protocols;
    bool any_origin;
    const struct weft_http_field *fields;
    size_t field_count;
};
weft_ws *weft_ws_accept(weft_http_request *request, const struct weft_ws_options *options);
weft_ws *weft_ws_connect(const char *url, const struct weft_ws_options *options);
const char *weft_ws_protocol(const weft_ws *ws);
struct weft_ws_message {
    enum weft_ws_type type;
    const char *data;
    size_t size;
};
int weft_ws_receive(weft_ws *ws, struct weft_ws_message *message);
int weft_ws_send(weft_ws *ws, enum weft_ws_type type, const void *data, size_t size);
int weft_ws_ping(weft_ws *ws, const void *data, size_t size);
int weft_ws_close(weft_ws *ws, int code, const char *reason);
int weft_ws_close_code(const weft_ws *ws, const char **reason);
void weft_ws_destroy(weft_ws *ws);
