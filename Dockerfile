# An image for cluster nodes. PyPI's torch brings its own CUDA libraries, so the host needs only NVIDIA's driver
# and container toolkit. Ray's cluster launcher needs rsync, ssh and ps inside the container.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgl1 libglib2.0-0 libgomp1 openssh-client procps rsync \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md LICENSE /opt/mcmot/
COPY src /opt/mcmot/src
RUN pip install --no-cache-dir /opt/mcmot boto3

ENV RAY_USAGE_STATS_ENABLED=0 NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["mcmot", "doctor"]
