# docker build -f deploy/Dockerfile -t genretag:cpu .
# docker build -f deploy/Dockerfile -t genretag:cuda --build-arg TORCH=cuda .
# torch's CUDA wheels bundle their own libraries, so the host needs only NVIDIA's driver and toolkit.
FROM python:3.14-slim AS build
ARG TORCH=cpu
WORKDIR /source
COPY constraints.txt pyproject.toml ./
RUN pip install --no-cache-dir --constraint constraints.txt uv && uv venv /opt/genretag
ENV VIRTUAL_ENV=/opt/genretag \
    UV_COMPILE_BYTECODE=1 \
    UV_LINK_MODE=copy \
    UV_CONSTRAINT=constraints.txt \
    UV_BUILD_CONSTRAINT=constraints.txt
# The default torch wheel is the CUDA build whose libraries constraints.txt pins.
RUN --mount=type=cache,target=/root/.cache \
    if [ "$TORCH" = cpu ]; then export UV_TORCH_BACKEND=cpu; fi && \
    uv pip install --requirement pyproject.toml
COPY . .
RUN uv pip install --no-deps .

FROM python:3.14-slim
RUN useradd --uid 10001 --user-group --create-home genretag && install -d -o genretag /data
COPY --from=build /opt/genretag /opt/genretag
ENV PATH=/opt/genretag/bin:$PATH \
    GENRETAG_HOME=/data \
    GENRETAG_METRICS_HOST=0.0.0.0 \
    XDG_CACHE_HOME=/data/downloads \
    MPLCONFIGDIR=/tmp/matplotlib \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["genretag"]
CMD ["worker", "--metrics-port", "9808"]
