# podman build -t errand .
# podman run -d --name errand -v errand:/data --cap-add SYS_CHROOT errand
# podman exec -it errand errand
#
# Chromium's sandbox needs user namespaces and chroot. With Docker, give --cap-add SYS_ADMIN or a seccomp profile that allows them.
FROM docker.io/library/rust:1.95-bookworm AS build
COPY . /errand
RUN cargo install --locked --path /errand --root /usr/local

FROM docker.io/library/debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates chromium-headless-shell chromium-sandbox fonts-dejavu-core gawk tini tzdata \
 && rm -r /var/lib/apt/lists \
 && useradd --create-home errand \
 && install -d -o errand -m 700 /data
COPY --from=build /usr/local/bin/errand /usr/local/bin/errand
USER errand
ENV ERRAND_HOME=/data LANG=C.UTF-8
VOLUME /data
ENTRYPOINT ["tini", "--", "errand"]
CMD ["daemon", "run", "--stay"]
