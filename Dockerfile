# BASE is any Debian image whose python3 is 3.11 or later and has venv.
ARG BASE=python:3.13.7-slim-bookworm

FROM ${BASE} AS system
RUN useradd --uid 10001 --no-create-home --home-dir /data --shell /usr/sbin/nologin tutti \
    && install --directory --owner tutti --group tutti --mode 700 /data

FROM system AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY migrations migrations
RUN python3 -m venv /opt/tutti \
    && /opt/tutti/bin/pip install --no-cache-dir --constraint constraints.txt '.[all]'
COPY docker docker
RUN . docker/kernels.sh \
    && NUMBA_CACHE_DIR=/opt/tutti/kernels /opt/tutti/bin/tutti compile \
    && install --mode 644 docker/kernels.sh /opt/tutti/ \
    && install --mode 755 docker/entrypoint.sh /opt/tutti/ \
    && chmod -R a+rX /opt/tutti

FROM system
COPY --from=build /opt/tutti /opt/tutti
# Both names lead through the entry point, so that `docker exec` gets the kernels too.
RUN ln -s /opt/tutti/entrypoint.sh /usr/local/bin/tutti \
    && ln -s /opt/tutti/entrypoint.sh /usr/local/bin/dask
ENV TUTTI_HOME=/data PYTHONDONTWRITEBYTECODE=1 PYTHONUNBUFFERED=1
# `docker stop` kills after 10 s, and requests must drain and jobs be handed back before that.
ENV TUTTI_SHUTDOWN_SECONDS=5
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["tutti", "health", "--url", "http://127.0.0.1:8000"]
ENTRYPOINT ["tutti"]
CMD ["serve", "--host", "0.0.0.0"]
