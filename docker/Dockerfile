# The image of either connector. Build it with `make images`, which compiles the binary first.
# Nothing runs during the build, so any machine builds for any architecture.

# Airbyte starts a connector through sh, sleep and mv. They come from the busybox image, or from
# the stage "local", which needs no registry.
ARG BASE=busybox:1.37.0-musl

FROM scratch AS local
ARG ARCH
COPY bin/linux-${ARCH}/shell/ /

FROM ${BASE}
ARG ARCH
ARG CONNECTOR
ARG VERSION
COPY docker/etc/ /etc/
# The binary is static and carries the public CA roots.
COPY --chown=1000:1000 bin/linux-${ARCH}/${CONNECTOR} /airbyte/connector
COPY LICENSE /airbyte/

LABEL io.airbyte.name="airbyte-sap/${CONNECTOR}" \
      io.airbyte.version="${VERSION}" \
      org.opencontainers.image.title="${CONNECTOR}" \
      org.opencontainers.image.description="An Airbyte source connector for SAP" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.licenses="MIT AND GPL-2.0-only"

USER airbyte
WORKDIR /airbyte
ENV PATH=/bin AIRBYTE_ENTRYPOINT=/airbyte/connector
ENTRYPOINT ["/airbyte/connector"]
