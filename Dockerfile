# An image for the nodes of Ray's cluster launcher and of KubeRay. PyPI's torch brings its own CUDA libraries, so the
# host needs only NVIDIA's driver (580 or later) and container toolkit.
FROM python:3.11-slim-bookworm

# The launcher needs rsync, ssh and ps inside the container, and KubeRay's probes need wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgl1 libglib2.0-0 libgomp1 openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/*

COPY jobs/requirements.txt /opt/mcmot/jobs/
RUN pip install --no-cache-dir --requirement /opt/mcmot/jobs/requirements.txt boto3
COPY pyproject.toml README.md LICENSE /opt/mcmot/
COPY src /opt/mcmot/src
COPY jobs /opt/mcmot/jobs
COPY tuning /opt/mcmot/tuning
RUN pip install --no-cache-dir --no-deps /opt/mcmot

# Only the home and /tmp are written, so any user can run it on a read-only file system with those two mounted.
RUN useradd --uid 1000 --create-home mcmot
USER 1000
ENV HOME=/home/mcmot RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=none \
    NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
# Without this file, Ray asks cloud metadata addresses where it runs. The launcher replaces it with its own.
RUN echo '{}' > ~/ray_bootstrap_config.yaml
WORKDIR /home/mcmot
CMD ["mcmot", "doctor"]
