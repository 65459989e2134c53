# Three images. From the repository's root:
#   docker build -f docker/Dockerfile --target cpu -t linkcast:cpu .    (or gpu, or train)
ARG BASE=docker.io/library/python:3.12.11-slim-bookworm

FROM ${BASE} AS wheel
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
COPY model_export model_export
RUN python3 -m venv /build \
    && /build/bin/pip wheel --no-cache-dir --no-deps --wheel-dir /dist . \
    && cp constraints.txt /dist

FROM ${BASE} AS common
RUN useradd --uid 10001 --home-dir /tmp --no-create-home linkcast \
    && install -d -o linkcast -g linkcast /bundles \
    && python3 -m venv /opt/linkcast
COPY --from=wheel /dist /dist
COPY docker/bin /usr/local/bin/
ENV PATH=/opt/linkcast/bin:$PATH HOME=/tmp PYTHONDONTWRITEBYTECODE=1
ENTRYPOINT ["linkcast"]

FROM common AS train
RUN install-linkcast cpu,train,storage
USER 10001:10001
HEALTHCHECK --interval=5m --timeout=1m CMD ["linkcast", "--version"]
CMD ["--help"]

FROM common AS serving
ENV LINKCAST_HOST=0.0.0.0
EXPOSE 8000
STOPSIGNAL SIGTERM
HEALTHCHECK --interval=5s --timeout=5s --start-period=5m CMD ["is-ready"]
CMD ["serve"]

# CUDA 12 comes from pip with the gpu extra; the container runtime adds the driver.
FROM serving AS gpu
ARG EXTRAS=storage
RUN install-linkcast gpu,$EXTRAS
ENV LINKCAST_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001

FROM serving AS cpu
ARG EXTRAS=storage
RUN install-linkcast cpu,$EXTRAS
USER 10001:10001
