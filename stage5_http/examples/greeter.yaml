# Settings for the greeter example. Edit them while it runs, then send it SIGHUP.
workers: 2 # a change needs a restart
every: 1.5s
greeting: Grüß dich
names:
  - Ada
  - "Grace: the admiral"

log:
  level: info
  appenders:
    stdout:
      pattern: "{time:%T} {level} {message}"
  loggers:
    config: {level: debug}
