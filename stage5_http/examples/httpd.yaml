# Settings for weft-httpd. From the project's top folder:
#
#     build/bin/weft-httpd --config stage5_http/examples/httpd.yaml
#
# Every key may be left out. Flags override this file. After an edit, send the server SIGHUP.

# A change to these three needs a restart.
listen:
  - 127.0.0.1:8899 # also "[::1]:8899", in quotes, or unix:/run/weft.sock
workers: 0 # one for each CPU
status: true # /_/status, /_/config and /_/metrics, open to every client

limits:
  request_line: 8KiB
  header_bytes: 32KiB
  header_fields: 100
  body: 1MiB
  connections: 10000 # further clients wait
  buffered: 256MiB # for all requests together; beyond it they get 503

timeouts:
  idle: 2m # between requests
  header: 10s # for the whole of a request's head
  body: 30s # for each KiB of its body
  send: 30s # for a client to take more of a response
  shutdown: 30s # for requests in flight, after SIGTERM
  proxy: 60s # for an upstream's response, or for more of it
  proxy_connect: 5s

# A folder to serve at /, without its dot-files other than .well-known.
# site: public

# Path prefixes and their folders, which are relative to where the server runs.
files:
  /diagrams: docs/diagrams

# Path prefixes, and the servers that take their requests in turn.
# proxy:
#   /api: 127.0.0.1:9001,127.0.0.1:9002

front_page: on # the links and the chat at /; auto leaves them out if site, files or proxy is set

log:
  level: info
  access: stdout # a line for each request, in the Common Log Format
  appenders:
    stderr:
      pattern: "{time:%T} {level} {logger}: {message}"
    # A file that rolls:
    # errors: {path: errors.log, level: warn, max_size: 10MiB, keep: 3}
  loggers:
    tcp: {level: warn}
