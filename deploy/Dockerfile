# The image of kuberay.yaml and rayjob.yaml. From the project's root:
#   docker build --file deploy/Dockerfile --tag wauc:0.3.0 .
FROM debian:12-slim

# LightGBM needs libgomp1, DVC needs git, and KubeRay's probes need wget. `train.compile` needs g++ and python3-dev.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates g++ git libgomp1 python3-dev python3-venv wget \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN python3 -m venv /opt/wauc \
    && /opt/wauc/bin/pip install --no-cache-dir --constraint /src/constraints.txt '/src[s3,transformers]' \
    && rm -rf /src

# KubeRay starts Ray in a login shell, which sets a PATH of its own.
RUN echo 'PATH=/opt/wauc/bin:$PATH' > /etc/profile.d/wauc.sh
ENV PATH=/opt/wauc/bin:$PATH
ENV DVC_NO_ANALYTICS=1 MLFLOW_DISABLE_TELEMETRY=true RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=

WORKDIR /studies
CMD ["wauc", "--help"]
