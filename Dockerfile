# One image for a single server with its data in /data, and for each role of a cluster. See docs/server.md.

FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/butfor
WORKDIR /source
COPY constraints.txt pyproject.toml README.md LICENSE ./
COPY src src
RUN /opt/butfor/bin/pip install --no-cache-dir --constraint constraints.txt '.[cluster]'

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --user-group --create-home butfor \
    && install --directory --owner butfor --group butfor --mode 0700 /data
COPY --from=build /opt/butfor /opt/butfor
COPY deploy/healthcheck.py /opt/butfor/healthcheck.py
ENV PATH=/opt/butfor/bin:$PATH \
    BUTFOR_DATA_DIR=/data \
    BUTFOR_HOST=0.0.0.0 \
    BUTFOR_LOG_FORMAT=json
USER 10001:10001
WORKDIR /home/butfor
VOLUME /data
EXPOSE 4318 4317
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s CMD ["python", "-I", "/opt/butfor/healthcheck.py"]
ENTRYPOINT ["butfor"]
CMD ["serve"]
