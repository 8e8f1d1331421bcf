FROM python:3.12-slim AS build
COPY pyproject.toml README.md LICENSE /src/
COPY schemas /src/schemas
COPY agents /src/agents
COPY streams /src/streams
RUN python -m venv /opt/factmill && /opt/factmill/bin/pip install --no-cache-dir '/src[postgres,neo4j,otel]'

FROM python:3.12-slim
COPY --from=build /opt/factmill /opt/factmill
RUN useradd --uid 10001 --create-home factmill && install -d -o factmill /data
USER 10001
WORKDIR /data
ENV PATH=/opt/factmill/bin:$PATH \
    XDG_CACHE_HOME=/data/cache \
    FACTMILL_DATA_DIR=/data \
    FACTMILL_HTTP_HOST=0.0.0.0 \
    FACTMILL_HTTP_PORT=9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz')"]
ENTRYPOINT ["factmill"]
CMD ["worker"]
