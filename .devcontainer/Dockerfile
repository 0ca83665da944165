# The tools of the course, for x86-64 and AArch64. docs/setup.md says how to use this.
FROM debian:bookworm

COPY packages /tmp/packages
RUN apt-get update && \
    sed 's/#.*//' /tmp/packages | \
    DEBIAN_FRONTEND=noninteractive xargs apt-get install -y --no-install-recommends && \
    rm -rf /var/lib/apt/lists/*

RUN useradd --create-home --shell /bin/bash student && \
    echo 'student ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/student
